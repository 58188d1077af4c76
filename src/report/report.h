#pragma once

#include "analysis/locks/lock_table.h"
#include "profile/tree/breakdown.h"
#include "terminal/text_page.h"

namespace regprof {

class CallComparison;

namespace fields {
struct FieldFindings;
}

struct ReportOptions {
  Grouping grouping = Grouping::function;
  /// For Grouping::label.
  std::string label_key;
  /// For Grouping::field.
  const fields::FieldFindings* fields = nullptr;
  /// Those that the samples waited for, the longest first.
  std::span<const LockUse> locks{};
  /// Null without --during and --slowest.
  const CallComparison* calls = nullptr;
  SortKey sort = SortKey::self;
  /// The most rows in a table; zero for all. By default text has a screenful, and JSON all.
  std::optional<std::uint64_t> limit;
  /// The percentage below which rows and branches are left out.
  std::optional<double> least_percent;
  /// Shows the whole call tree, and no table.
  bool tree = false;
  /// Shows callers and callees below a table of functions.
  bool outlines = true;
  /// Gives tables a column of each row's own samples.
  bool sample_counts = false;
  /// Patterns for the functions whose callers and callees to show, in place of the hottest functions' callers.
  std::vector<std::string> focus;
  /// Without a file to read again, the report suggests no other command or flag.
  bool is_of_a_file = true;
  /// Names `--mine` below a table that starts with a library's function.
  bool suggests_my_code = false;

  [[nodiscard]] bool is_by_lock() const { return grouping == Grouping::label && label_key == wait_label::kLock; }
};

/// A measure as `report` sees it.
[[nodiscard]] Breakdown report_breakdown(const Profile& profile, const ProfileMeasure& measure,
                                         const ReportOptions& options);
/// The entries that the options leave, in their order.
[[nodiscard]] std::vector<EntryId> listed_entries(const Breakdown& breakdown, const ReportOptions& options,
                                                  std::uint64_t default_limit);

void write_report_text(const Profile& profile, std::span<const ProfileMeasure> measures, const ReportOptions& options,
                       TextPage& page);
void write_report_json(const Profile& profile, std::span<const ProfileMeasure> measures, const ReportOptions& options,
                       Sink& out);

}  // namespace regprof
