#include "store/clickhouse/read/selection.h"

#include <fmt/format.h>

#include "base/text/text.h"
#include "store/clickhouse/schema.h"
#include "store/clickhouse/sql.h"
#include "store/summed_recording.h"

namespace regprof::store {
namespace {

std::string matches_any(std::string_view expression, std::span<const std::string> patterns) {
  std::vector<std::string> tests;
  for (const std::string& pattern : patterns) tests.push_back(sql_matches(expression, pattern));
  return fmt::format("({})", join(tests, " OR "));
}

std::string row_filter_of(const FilterSpec& filter) {
  std::vector<std::string> tests;
  if (!filter.comms.empty()) tests.push_back(matches_any("comm", filter.comms));
  if (!filter.pids.empty()) tests.push_back(sql_task_in("pid", filter.pids));
  for (const auto& [key, patterns] : filter.labels) {
    tests.push_back(sql_has_label(key));
    tests.push_back(matches_any(sql_label_value(key), patterns));
  }
  for (const WaitReason reason : filter.dropped_waits)
    tests.push_back(fmt::format("{} != {}", sql_label_value(wait_label::kReason), sql_text(name(reason))));
  return join(tests, " AND ");
}

}  // namespace

std::string sql_label_value(std::string_view key) {
  return fmt::format("label_values[indexOf(label_keys, {})]", sql_text(key));
}

std::string sql_has_label(std::string_view key) { return fmt::format("has(label_keys, {})", sql_text(key)); }

std::string sql_task_in(std::string_view column, std::span<const Interval> intervals) {
  std::vector<std::string> tests;
  for (const Interval& interval : intervals)
    tests.push_back(fmt::format("({0} >= {1} AND {0} <= {2})", column, interval.first, interval.last));
  return fmt::format("({} != {} AND ({}))", column, kUnknownTask, join(tests, " OR "));
}

Selection::Selection(const Database& database, const FilterSpec& filter)
    : database_(database), row_filter_(row_filter_of(filter)) {
  if (!filter.dates) return;
  const std::uint64_t first_ns = filter.dates->first;
  since_ = std::min(first_ns / kSecondNs + (first_ns % kSecondNs != 0 ? 1 : 0), until_);
  until_ = std::min(filter.dates->last / kSecondNs + 1, until_);
}

std::string Selection::sums_in_range() const {
  return fmt::format("time >= {} AND time < {}", sql_time(since_), sql_time(until_));
}

std::string Selection::recordings_in_range() const {
  return fmt::format("ended >= {} AND started < {}", sql_time(since_), sql_time(until_));
}

std::string Selection::is_counted_batch() const {
  // GLOBAL, since a recording's rows can be on any shards.
  return fmt::format(
      "batch GLOBAL IN (SELECT argMax(batch, (is_dropped = 0, samples, pushed, batch)) FROM {} WHERE {} GROUP BY id)",
      database_.table("recordings"), recordings_in_range());
}

std::string Selection::counted_sums() const {
  return fmt::format("{} AND {}{}{}", sums_in_range(), row_filter_, row_filter_.empty() ? "" : " AND ",
                     is_counted_batch());
}

std::string Selection::recordings(std::string_view columns, std::string_view condition) const {
  return fmt::format("(SELECT batch, {} FROM {} WHERE {} AND {} AND {} LIMIT 1 BY batch)", columns,
                     database_.table("recordings"), recordings_in_range(), condition, is_counted_batch());
}

std::string Selection::has_chosen_sums() const {
  if (row_filter_.empty()) return "is_dropped = 0";
  return fmt::format("batch GLOBAL IN (SELECT DISTINCT batch FROM {} WHERE {} AND {})", database_.table("sums"),
                     sums_in_range(), row_filter_);
}

}  // namespace regprof::store
