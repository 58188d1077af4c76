#include "store/clickhouse/read/inventory.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "base/text/quantity.h"
#include "store/clickhouse/sql.h"
#include "store/summed_recording.h"

namespace regprof::store {
namespace {

RecordingGroup read_group(RowReader& row) {
  RecordingGroup group;
  const auto host = row.next<std::string>();
  std::optional<RecordingDescription> description = decode_description(row.next<std::string>());
  if (!description) {
    row.fail();
    return group;
  }
  group.recording = std::move(description->recording);
  group.events = std::move(description->events);
  ProfileRecording& recording = group.recording;
  recording.hostname = host;

  std::uint64_t duration_ns = 0;
  std::vector<std::uint64_t> account;
  row.read(group.recordings, group.samples, group.totals.lost, group.totals.throttles, group.totals.skipped_guests,
           recording.first_date_ns.emplace(), recording.last_date_ns.emplace(), duration_ns, account);
  recording.first_time_ns = recording.first_date_ns;
  recording.last_time_ns = saturating_sum(*recording.first_date_ns, duration_ns);
  account.resize(kTimeAccountFields.size());
  for (std::size_t field = 0; recording.time && field < account.size(); ++field)
    (*recording.time).*kTimeAccountFields.at(field) = account[field];
  return group;
}

}  // namespace

std::vector<RecordingGroup> list_recording_groups(Database& database, const Selection& selection) {
  const std::string columns = fmt::format(
      "host, description, samples, lost, throttles, skipped_guests, time_account, "
      "greatest(start_ns, toUInt64({})) AS first_ns, least(end_ns, toUInt64({})) AS last_ns",
      selection.since_seconds() * kSecondNs, selection.until_seconds() * kSecondNs);
  std::vector<RecordingGroup> groups;
  database.select(
      fmt::format("SELECT host, description, count(), sum(samples), sum(lost), sum(throttles), sum(skipped_guests), "
                  "min(first_ns) AS earliest_ns, max(last_ns), sum(toUInt64(last_ns - first_ns)), "
                  "sumForEach(time_account) FROM {} GROUP BY host, description ORDER BY host, earliest_ns, description",
                  selection.recordings(columns, selection.has_chosen_sums())),
      [&](RowReader& row) { groups.push_back(read_group(row)); });
  return groups;
}

std::map<std::string, std::vector<StoredLabelValue>> list_labels(Database& database, const Selection& selection) {
  std::map<std::string, std::vector<StoredLabelValue>> labels;
  database.select(
      fmt::format("SELECT label_key, label_value, min(set_first), max(set_last) AS seen_last FROM "
                  "(SELECT any(label_keys) AS set_keys, any(label_values) AS set_values, min(time) AS set_first, "
                  "max(time) AS set_last FROM {} WHERE {} GROUP BY label_set) "
                  "ARRAY JOIN set_keys AS label_key, set_values AS label_value GROUP BY label_key, label_value "
                  "ORDER BY seen_last DESC, label_value LIMIT {} BY label_key",
                  database.table("sums"), selection.counted_sums(), kMostListedValues),
      [&](RowReader& row) {
        StoredLabelValue& label = labels[row.next<std::string>()].emplace_back();
        row.read(label.value, label.first, label.last);
      });
  return labels;
}

std::vector<Interval> list_times(Database& database, const Selection& selection) {
  constexpr std::uint64_t kMinuteNs = 60 * kSecondNs;
  std::vector<Interval> times;
  database.select(
      fmt::format("SELECT toUInt32(intDiv(toUInt32(time), 60)) AS minutes FROM {} WHERE {} GROUP BY minutes "
                  "ORDER BY minutes",
                  database.table("sums"), selection.counted_sums()),
      [&](RowReader& row) {
        const std::uint64_t start_ns = row.next<std::uint32_t>() * kMinuteNs;
        if (times.empty() || times.back().last + 1 != start_ns) times.push_back({start_ns});
        times.back().last = start_ns + kMinuteNs - 1;
      });
  return times;
}

std::vector<HostDrops> list_drops(Database& database, const Selection& selection) {
  std::vector<HostDrops> drops;
  database.select(fmt::format("SELECT host, count(), sum(samples), min(start_ns), max(end_ns) FROM {} GROUP BY host "
                              "ORDER BY host",
                              selection.recordings("host, samples, start_ns, end_ns", "is_dropped = 1")),
                  [&](RowReader& row) {
                    HostDrops& host = drops.emplace_back();
                    row.read(host.host, host.recordings, host.samples, host.dates.first, host.dates.last);
                  });
  return drops;
}

std::uint64_t count_damaged_recordings(Database& database, const Selection& selection) {
  // The recordings are listed first and the sums after them, so one that is pushed meanwhile raises no alarm.
  const std::string is_inside = fmt::format("parts != 0 AND started >= {} AND ended < {}",
                                            sql_time(selection.since_seconds()), sql_time(selection.until_seconds()));
  absl::flat_hash_map<ContentId, std::uint32_t> unseen;
  database.select(fmt::format("SELECT batch, parts FROM {}", selection.recordings("parts", is_inside)),
                  [&](RowReader& row) { row.read(unseen[row.next<ContentId>()]); });
  database.select(fmt::format("SELECT batch, uniqExact(part) FROM {} WHERE {} GROUP BY batch", database.table("sums"),
                              selection.sums_in_range()),
                  [&](RowReader& row) {
                    const auto batch = unseen.find(row.next<ContentId>());
                    const auto parts = row.next<std::uint64_t>();
                    if (batch != unseen.end() && batch->second == parts) unseen.erase(batch);
                  });
  return unseen.size();
}

std::string describe_drops(std::span<const HostDrops> drops) {
  std::uint64_t recordings = 0;
  std::uint64_t samples = 0;
  for (const HostDrops& host : drops) {
    recordings += host.recordings;
    samples += host.samples;
  }
  return fmt::format("{} of {}{}, with {}, never reached the store", format_count(recordings, "recording"),
                     drops.front().host.empty() ? "an unknown host" : drops.front().host,
                     drops.size() > 1 ? " and " + format_count(drops.size() - 1, "other host") : "",
                     format_count(samples, "sample"));
}

}  // namespace regprof::store
