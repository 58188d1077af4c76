#include "report/report.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/audit/audit.h"
#include "base/text/dates.h"
#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "profile/rewrite/my_code.h"
#include "profile/tree/group_breakdown.h"
#include "query/names.h"
#include "report/call_report.h"
#include "report/field_report.h"
#include "report/lock_report.h"
#include "report/report_parts.h"
#include "terminal/text_width.h"

namespace regprof {
namespace {

constexpr std::uint64_t kDefaultRows = 15;
constexpr std::size_t kFunctionsWithCallers = 5;
constexpr std::size_t kLocksInOverview = 3;
/// `info` has the whole command line.
constexpr std::size_t kPipedTitleColumns = 200;

std::uint64_t percent_of(std::uint64_t whole, double percent) {
  return static_cast<std::uint64_t>(std::min(std::ceil(static_cast<double>(whole) * percent / 100), 0x1p63));
}

/// Empty unless there are files of a rotated recording, among which one chooses by date.
std::string rotated_dates(const Profile& profile) {
  std::uint64_t first_ns = UINT64_MAX;
  std::uint64_t last_ns = 0;
  bool is_rotated = false;
  for (const ProfileRecording& recording : profile.recordings) {
    first_ns = std::min(first_ns, recording.first_date_ns.value_or(first_ns));
    last_ns = std::max(last_ns, recording.last_date_ns.value_or(last_ns));
    is_rotated = is_rotated || date_of_stamped_path(recording.path);
  }
  return is_rotated && first_ns <= last_ns ? format_date_range(first_ns, last_ns) : "";
}

void write_report_header(const Profile& profile, const ReportOptions& options, TextPage& page) {
  constexpr std::size_t kMostNamed = 4;
  for (const ProfileRecording& recording :
       std::span(profile.recordings).first(std::min(profile.recordings.size(), kMostNamed))) {
    std::vector<std::string_view> words(recording.command_line.begin(), recording.command_line.end());
    if (!words.empty()) words.front() = base_name(words.front());
    const std::string title = recording.path + (words.empty() ? "" : ": " + join(words, " "));
    page.line(clip_end(printable(title), std::max(page.line_width(), kPipedTitleColumns)), Ink::strong);
  }
  if (profile.recordings.size() > kMostNamed) {
    page.line(fmt::format("and {} more", profile.recordings.size() - kMostNamed), Ink::strong);
  }
  if (const std::string dates = rotated_dates(profile); !dates.empty()) page.line(dates);
  page.paragraph(sample_summary(profile));
  if (const auto time = time_balance(profile); time && time->falls_short) page.paragraph(time_summary(*time));

  const Audit audit = audit_profile(profile);
  if (audit.verdict == Verdict::good) return;
  if (audit.verdict == Verdict::unknown) return page.paragraph(audit.findings.front().summary, 0, Ink::faint);
  const bool is_poor = audit.verdict == Verdict::poor;
  const Finding& worst = audit.findings.front();
  page.paragraph(fmt::format("{}{} {}", is_poor ? "This recording is poor. " : "", worst.summary,
                             options.is_of_a_file ? "`regprof audit` says what to do." : worst.remedy),
                 0, is_poor ? Ink::warning : Ink::faint);
}

/// One measure's part of a report.
class ReportSection {
 public:
  ReportSection(const Profile& profile, const ProfileMeasure& measure, const ReportOptions& options, TextPage& page)
      : profile_(profile),
        measure_(measure),
        options_(options),
        page_(page),
        breakdown_(report_breakdown(profile, measure, options)),
        tree_(breakdown_.tree),
        group_(profile, measure, tree_) {}

  void write() {
    page_.heading(heading());
    if (measure_.total == Amount{}) return;
    if (options_.tree) return write_outline(callees_of(tree_, 0, {least(0.5), SIZE_MAX, 2000, false}), Toward::callees);

    if (options_.fields != nullptr && !options_.fields->layouts.empty()) {
      return write_type_layouts(profile_, measure_, *options_.fields, page_);
    }
    write_table();
    if (options_.grouping == Grouping::function && measure_.traits.is_waiting && !measure_.is_wall_time)
      write_wait_reasons();
    if (options_.fields != nullptr) write_unknown_reasons(profile_, measure_, page_);
    const bool has_callers = std::ranges::any_of(breakdown_.summaries, [](auto& one) { return !one.callers.empty(); });
    if (options_.grouping != Grouping::function || !has_callers || !options_.outlines) return;
    if (!options_.focus.empty()) return write_focus();
    write_hot_callers();
    write_overview();
  }

 private:
  [[nodiscard]] std::string heading() const {
    std::string text = measure_.name + ": ";
    if (measure_.unit != Unit::samples) text += measure_.format(measure_.total.weight) + " in ";
    text += format_count(measure_.total.samples, "sample");
    const std::optional<double> ipc = group_.ipc(0, GroupBreakdown::Part::total);
    return ipc ? fmt::format("{}, {:.2f} instructions per cycle", text, *ipc) : text;
  }

  [[nodiscard]] std::uint64_t least(double default_percent) const {
    return std::max<std::uint64_t>(1,
                                   percent_of(tree_.total().weight, options_.least_percent.value_or(default_percent)));
  }

  [[nodiscard]] std::string titled(std::uint64_t weight, EntryId entry) const {
    return fmt::format("{:>6}  {}", format_share(weight, tree_.total().weight),
                       fit_name(tree_.entries[entry].name, std::max<std::size_t>(page_.line_width(), 20) - 8));
  }

  void write_outline(const std::vector<CallPath>& paths, Toward toward) {
    page_.lines(path_outline(profile_, tree_, paths, toward, page_.line_width()));
  }

  /// Beside the share of self, which is every table's first column.
  void add_sample_counts(std::span<const EntryId> listed, TextTable& table) const {
    table.columns.insert(table.columns.begin() + 1, TextTable::Column{"Samples"});
    for (std::size_t row = 0; row < listed.size(); ++row) {
      std::vector<std::string>& cells = table.rows[row].cells;
      cells.insert(cells.begin() + 1, format_count(breakdown_.summaries[listed[row]].self.samples));
    }
  }

  /// After the weight: what the other events of a group counted in each row's own samples.
  void add_group_columns(std::span<const EntryId> listed, TextTable& table) const {
    auto position = std::ranges::find(table.columns, unit_info(measure_.unit).title, &TextTable::Column::title) -
                    table.columns.begin();
    const auto add_column = [&](TextTable::Column column, const auto& cell_of) {
      table.columns.insert(table.columns.begin() + ++position, std::move(column));
      for (std::size_t row = 0; row < listed.size(); ++row) {
        table.rows[row].cells.insert(table.rows[row].cells.begin() + position, cell_of(listed[row]));
      }
    };
    for (const GroupBreakdown::Member& member : group_.members()) {
      add_column({.title = member.measure.name, .is_optional = true}, [&](EntryId entry) {
        const MemberAmount amount = member.self[entry];
        return amount == MemberAmount{} ? "-" : member.measure.format_short(amount.weight);
      });
    }
    if (!group_.has_ipc()) return;
    add_column({"IPC"}, [&](EntryId entry) {
      const std::optional<double> ipc = group_.ipc(entry, GroupBreakdown::Part::self);
      return ipc ? fmt::format("{:.2f}", *ipc) : "-";
    });
  }

  void write_table() {
    std::vector<EntryId> listed = listed_entries(breakdown_, options_, kDefaultRows);
    if (!options_.limit && !options_.least_percent) append_no_label_row(tree_, listed);
    const std::string label_title = options_.grouping == Grouping::field ? "Field" : options_.label_key;
    TextTable table = is_by_label(options_.grouping)
                          ? label_table(measure_, breakdown_, label_title, listed)
                          : entry_table(profile_, measure_, breakdown_, options_.grouping, listed);
    add_group_columns(listed, table);
    if (options_.sample_counts) add_sample_counts(listed, table);
    page_.table(table);
    const std::size_t left_out = breakdown_.ranked(options_.sort).size() - listed.size();
    if (left_out != 0 && options_.is_of_a_file && !options_.limit && !options_.least_percent) {
      page_.line(fmt::format("        and {} more, which --limit 0 lists", format_count(left_out)), Ink::faint);
    }
    if (options_.suggests_my_code && is_led_by_libraries(listed))
      page_.line("        --mine charges libraries to the code of yours that calls them", Ink::faint);
  }

  [[nodiscard]] bool is_led_by_libraries(std::span<const EntryId> listed) const {
    if (listed.empty() || (options_.grouping != Grouping::function && options_.grouping != Grouping::line))
      return false;
    const MyCode my_code(profile_);
    const auto is_mine = [&](const Entry& entry) { return my_code.has(entry.source.function); };
    return !is_mine(tree_.entries[listed.front()]) && std::ranges::any_of(tree_.entries, is_mine);
  }

  void write_wait_reasons() {
    const ReportOptions by_reason{.grouping = Grouping::label, .label_key = std::string(wait_label::kReason)};
    const Breakdown reasons = report_breakdown(profile_, measure_, by_reason);
    // Another tool's profile of waits has no reasons.
    if (std::ranges::count(reasons.tree.entries, EntryKind::label, &Entry::kind) == 0) return;
    page_.heading("Why the threads waited");
    page_.table(label_table(measure_, reasons, "Reason", listed_entries(reasons, by_reason, 0)));
  }

  void write_hot_callers() {
    page_.heading("Callers of the hottest functions");
    const std::vector<EntryId> hottest = breakdown_.ranked(SortKey::self);
    for (const EntryId entry : std::span(hottest).first(std::min(hottest.size(), kFunctionsWithCallers))) {
      const std::uint64_t self = breakdown_.summaries[entry].self.weight;
      if (self < least(2) && entry != hottest.front()) break;
      page_.line(titled(self, entry));
      const std::uint64_t least_weight = options_.least_percent ? least(0) : std::max(self / 12, least(0.2));
      write_outline(callers_of_self(tree_, entry, {least_weight, 5, 2}), Toward::callers);
    }
  }

  void write_overview() {
    std::vector<CallPath> paths = callees_of(tree_, 0, {least(5), 6, 4});
    if (paths.empty()) return;
    // What calls `main` is the same in every program.
    for (CallPath& path : paths) {
      const auto main =
          std::ranges::find_if(path.steps, [&](EntryId step) { return tree_.entries[step].is_native_main(); });
      if (main != path.steps.end()) path.steps.erase(path.steps.begin(), main);
    }
    page_.heading("Calls from the top");
    write_outline(paths, Toward::callees);
  }

  [[nodiscard]] bool is_named(std::string_view pattern, const Entry& entry) const {
    const ProfileFunction& function = profile_.functions[entry.source.function];
    return entry.is_script ? script_function_matches(pattern, function.name, function.local_to)
                           : function_matches(pattern, entry.name);
  }

  void write_focus() {
    std::size_t shown = 0;
    for (const EntryId entry : breakdown_.ranked(SortKey::total)) {
      const auto matches = [&](const std::string& pattern) {
        // The code that a call event hit can have another name than the event, as memcpy's does.
        const bool is_hit_by_event = pattern == measure_.name && breakdown_.summaries[entry].self.weight != 0;
        return is_hit_by_event || is_named(pattern, tree_.entries[entry]);
      };
      if (std::ranges::none_of(options_.focus, matches)) continue;
      if (++shown > kFunctionsWithCallers) break;
      const PathLimits limits{least(1), SIZE_MAX, 4};
      const std::string title = titled(breakdown_.summaries[entry].total.weight, entry);
      page_.heading("Callers");
      page_.line(title);
      write_outline(callers_of_total(tree_, entry, limits), Toward::callers);
      if (breakdown_.summaries[entry].callees.empty()) continue;
      page_.heading("Callees");
      page_.line(title);
      write_outline(callees_of(tree_, entry, limits), Toward::callees);
    }
  }

  const Profile& profile_;
  const ProfileMeasure& measure_;
  const ReportOptions& options_;
  TextPage& page_;
  Breakdown breakdown_;
  const CallTree& tree_;
  GroupBreakdown group_;
};

}  // namespace

Breakdown report_breakdown(const Profile& profile, const ProfileMeasure& measure, const ReportOptions& options) {
  const std::string key = options.grouping == Grouping::label ? options.label_key : "";
  return Breakdown(build_call_tree(profile, measure,
                                   {.grouping = options.grouping, .label_key = key, .charge_waits_to_user = true}));
}

std::vector<EntryId> listed_entries(const Breakdown& breakdown, const ReportOptions& options,
                                    std::uint64_t default_limit) {
  std::vector<EntryId> entries = breakdown.ranked(options.sort);
  const std::uint64_t least = percent_of(breakdown.tree.total().weight, options.least_percent.value_or(0));
  std::erase_if(entries, [&](EntryId entry) {
    const EntrySummary& summary = breakdown.summaries[entry];
    return (options.sort == SortKey::self ? summary.self : summary.total).weight < least;
  });
  const std::uint64_t limit = options.limit.value_or(options.least_percent ? 0 : default_limit);
  // What is not a field comes last and is never cut off, so that the reader sees how much the fields leave out.
  const auto is_ranked = [&](EntryId entry) {
    return options.grouping != Grouping::field || names_a_field(breakdown.tree.entries[entry]);
  };
  const auto rest = std::ranges::stable_partition(entries, is_ranked).begin();
  if (limit != 0 && std::cmp_greater(rest - entries.begin(), limit)) {
    entries.erase(entries.begin() + static_cast<std::ptrdiff_t>(limit), rest);
  }
  return entries;
}

void write_report_text(const Profile& profile, std::span<const ProfileMeasure> measures, const ReportOptions& options,
                       TextPage& page) {
  write_report_header(profile, options, page);
  if (options.is_by_lock() && !options.locks.empty() && !options.tree) {
    const std::uint64_t limit = options.limit.value_or(kDefaultRows);
    return write_locks(options.locks, limit != 0 ? limit : SIZE_MAX, page);
  }
  if (options.calls != nullptr) write_call_comparison(*options.calls, options.least_percent.value_or(1), page);
  for (const ProfileMeasure& measure : measures) ReportSection(profile, measure, options, page).write();
  if (options.grouping == Grouping::function && !options.tree && !options.locks.empty())
    write_locks(options.locks, kLocksInOverview, page);
  if (options.fields != nullptr) write_shared_lines(profile, *options.fields, page);

  // After the sections for CPU time and for waiting time, show how each thread's time divides between the two.
  if (options.grouping != Grouping::function || options.tree || !options.focus.empty()) return;
  if (const ProfileMeasure wall = main_measure(profile); wall.is_wall_time) {
    const ReportOptions by_thread{
        .grouping = Grouping::thread, .limit = options.limit, .sample_counts = options.sample_counts};
    ReportSection(profile, wall, by_thread, page).write();
  }
}

}  // namespace regprof
