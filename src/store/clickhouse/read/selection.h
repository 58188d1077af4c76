#pragma once

#include <string>

#include "query/sample_filter.h"
#include "store/clickhouse/database.h"

namespace regprof::store {

/// The parts of SQL that say which rows a filter means. A row of `sums` is in a range of dates if it starts there, so
/// ranges that meet share no sample, and one of whole minutes is exact.
class Selection {
 public:
  /// Both must outlive this object.
  Selection(const Database& database, const FilterSpec& filter);

  [[nodiscard]] std::uint64_t since_seconds() const { return since_; }
  /// The first that is left out.
  [[nodiscard]] std::uint64_t until_seconds() const { return until_; }

  /// Conditions on `sums`. The second is for all else that is known of a whole row, and is empty without a filter.
  [[nodiscard]] std::string sums_in_range() const;
  [[nodiscard]] const std::string& row_filter() const { return row_filter_; }
  /// Both, and that the row's batch counts. The row can still be there twice.
  [[nodiscard]] std::string counted_sums() const;

  /// What follows FROM: one row of `recordings`, with these columns, for each recording that reaches into the range
  /// and meets the condition.
  [[nodiscard]] std::string recordings(std::string_view columns, std::string_view condition) const;
  /// A condition on `recordings`: that it has sums which pass the filter.
  [[nodiscard]] std::string has_chosen_sums() const;

 private:
  [[nodiscard]] std::string recordings_in_range() const;
  [[nodiscard]] std::string is_counted_batch() const;

  const Database& database_;
  std::uint64_t since_ = 0;
  std::uint64_t until_ = UINT32_MAX;
  std::string row_filter_;
};

/// An expression for a row's value of a label, which is empty if it has none.
[[nodiscard]] std::string sql_label_value(std::string_view key);
[[nodiscard]] std::string sql_has_label(std::string_view key);
/// That the `pid` or `tid` in `column` is known, and in one of the intervals.
[[nodiscard]] std::string sql_task_in(std::string_view column, std::span<const Interval> intervals);

}  // namespace regprof::store
