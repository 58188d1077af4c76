#include "report/report_parts.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>

#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "profile/labels.h"
#include "profile/rewrite/my_code.h"
#include "query/names.h"
#include "query/names/file_labels.h"
#include "terminal/text_width.h"

namespace regprof {
namespace {

using ColumnKind = TextTable::Kind;

std::string_view without_program_folder(std::string_view command_line) {
  if (!command_line.starts_with('/')) return command_line;
  return command_line.substr(command_line.rfind('/', command_line.find(' ')) + 1);
}

std::string stack_summary(const Profile& profile) {
  const SampleCounts& counts = profile.counts;
  const std::uint64_t judged = counts.samples - counts.of(StackEnd::unknown) - counts.of(StackEnd::not_sampled) -
                               counts.of(StackEnd::no_user_state);
  const std::uint64_t unjudged = counts.of(StackEnd::unknown) + counts.of(StackEnd::not_sampled);
  if (judged == 0 && counts.of(StackEnd::unknown) != 0) return "callchains not known to be whole";
  if (judged == 0) return unjudged != 0 ? "no stacks" : "no user stacks";
  const std::string share = format_share(counts.of(StackEnd::root), judged);
  std::string text = unjudged == 0 ? share + " of stacks whole"
                                   : fmt::format("{} of {} whole", share, format_count(judged, "unwound stack"));
  const Share by_weight = least_whole_share(profile).value_or(Share{});
  if (by_weight.whole == 0 || by_weight.fraction() > Share{{}, counts.of(StackEnd::root), judged}.fraction() - 0.005)
    return text;
  return fmt::format("{}, but {} of the weight of {}", text, format_share(by_weight.part, by_weight.whole),
                     by_weight.of);
}

std::string weight_title(const Measure& measure) { return std::string(unit_info(measure.unit).title); }

std::string trust_marks(const EntrySummary& summary) {
  std::vector<std::string_view> marks;
  if (summary.is_always_inlined()) marks.emplace_back("[inlined]");
  if (summary.is_mostly_corrected()) marks.emplace_back("[corrected]");
  if (summary.is_mostly_guessed()) marks.emplace_back("[guessed]");
  return join(marks, " ");
}

/// The first columns of a table in which each sample is in one row.
std::vector<TextTable::Column> share_columns(const ProfileMeasure& measure) {
  std::vector<TextTable::Column> columns{{"Share"}, {weight_title(measure)}};
  if (measure.is_wall_time) columns.insert(columns.end(), {{"On CPU"}, {"Waiting"}});
  return columns;
}

std::vector<std::string> share_cells(const ProfileMeasure& measure, const Breakdown& breakdown, EntryId entry) {
  const EntrySummary& summary = breakdown.summaries[entry];
  const std::uint64_t weight = summary.self.weight;
  std::vector<std::string> cells{format_share(weight, breakdown.tree.total().weight), measure.format_short(weight)};
  if (measure.is_wall_time) {
    cells.insert(cells.end(), {format_duration(weight - summary.waiting), format_duration(summary.waiting)});
  }
  return cells;
}

/// Tells a static function's file from those of its namesakes.
std::string local_file_label(const Profile& profile, const ProfileFunction& function) {
  std::vector<std::string> paths{function.local_to};
  for (const ProfileFunction& other : profile.functions) {
    if (other.module == function.module && other.name == function.name) paths.push_back(other.local_to);
  }
  return file_labels(paths).front();
}

TextTable comm_table(const Profile& profile, const ProfileMeasure& measure, const Breakdown& breakdown,
                     std::span<const EntryId> entries) {
  TextTable table{share_columns(measure)};
  table.columns.insert(
      table.columns.end(),
      {{"Processes", ColumnKind::number, true}, {"Threads", ColumnKind::number, true}, {"Name", ColumnKind::verbatim}});
  const std::vector<TaskCount> counts = count_tasks(profile, breakdown.tree);
  for (const EntryId id : entries) {
    std::vector<std::string> cells = share_cells(measure, breakdown, id);
    cells.insert(cells.end(), {format_count(counts[id].processes), format_count(counts[id].threads),
                               breakdown.tree.entries[id].name});
    table.rows.push_back({std::move(cells), trust_marks(breakdown.summaries[id])});
  }
  return table;
}

TextTable task_table(const Profile& profile, const ProfileMeasure& measure, const Breakdown& breakdown,
                     Grouping grouping, std::span<const EntryId> entries) {
  const bool by_thread = grouping == Grouping::thread;
  const bool has_machines = std::ranges::any_of(profile.threads, [&](const ProfileThread& thread) {
    return thread.recording != profile.threads.front().recording;
  });
  TextTable table{share_columns(measure)};
  if (has_machines) table.columns.push_back({"Host", ColumnKind::text});
  table.columns.push_back({"PID", ColumnKind::number, by_thread});
  if (by_thread) table.columns.push_back({"TID"});
  table.columns.push_back({by_thread ? "Thread" : "Process", ColumnKind::text});
  const std::vector<std::string_view> command_lines = command_lines_by_thread(profile);
  // The report's first line has that of the command itself.
  const std::string recorded = profile.recordings.empty() ? "" : join(profile.recordings.front().command_line, " ");
  const bool has_command_lines =
      !std::ranges::all_of(command_lines, [&](std::string_view line) { return recorded.ends_with(line); });
  if (has_command_lines) table.columns.push_back({"Command line", ColumnKind::verbatim});

  const auto id_text = [](std::optional<std::uint32_t> id) { return id ? std::to_string(*id) : "-"; };
  for (const EntryId id : entries) {
    const EntrySummary& summary = breakdown.summaries[id];
    const ProfileThread& thread = profile.threads[breakdown.tree.entries[id].thread];
    std::vector<std::string> cells = share_cells(measure, breakdown, id);
    if (has_machines) cells.push_back(profile.recordings[thread.recording].hostname);
    cells.push_back(id_text(thread.pid));
    if (by_thread) cells.push_back(id_text(thread.tid));
    cells.push_back(breakdown.tree.entries[id].name);
    if (has_command_lines) cells.emplace_back(without_program_folder(command_lines[breakdown.tree.entries[id].thread]));
    table.rows.push_back({std::move(cells), trust_marks(summary)});
  }
  return table;
}

/// Which steps to keep in a shortened path: the user's own code first, scripts before native code, and the kernel last.
int interest_of(const MyCode& my_code, const Entry& entry) {
  if (entry.mode == Mode::kernel) return 0;
  return 1 + (my_code.has(entry.source.function) ? 2 : 0) + (entry.is_script ? 1 : 0);
}

/// The steps with arrows between them. If they do not fit, both ends stay, and as many of the most interesting as fit.
std::string path_text(const MyCode& my_code, const CallTree& tree, std::span<const EntryId> steps,
                      std::string_view arrow, std::size_t room) {
  if (const Entry& first = tree.entries[steps.front()]; first.kind == EntryKind::label)
    return clip_end(printable(label_caption(first.name)), room);
  if (steps.size() == 1) return fit_name(tree.entries[steps.front()].name, room);
  std::map<std::size_t, std::string> kept;
  const bool has_scripts = std::ranges::any_of(steps, [&](EntryId step) { return tree.entries[step].is_script; });
  const auto keep = [&](std::size_t step) {
    const Entry& entry = tree.entries[steps[step]];
    // An extension's long name must leave room for the script that called it.
    const std::size_t share = room / (has_scripts && !entry.is_script ? 4 : 2);
    const std::size_t columns = std::clamp<std::size_t>(share, 20, std::max<std::size_t>(52, room / 4)) - 4;
    // The brackets in a script's names hold no parameters.
    kept[step] =
        entry.is_script ? clip_middle(printable(entry.name), columns) : fit_name(bare_name(entry.name), columns);
  };
  const auto joined = [&] {
    std::vector<std::string_view> parts;
    for (const auto& [step, name] : kept) {
      if (step != 0 && !kept.contains(step - 1)) parts.emplace_back("…");
      parts.emplace_back(name);
    }
    return join(parts, arrow);
  };
  keep(0);
  keep(steps.size() - 1);

  std::vector<std::size_t> between(steps.size() - 2);
  std::iota(between.begin(), between.end(), 1);
  std::ranges::stable_sort(between, std::greater{},
                           [&](std::size_t step) { return interest_of(my_code, tree.entries[steps[step]]); });
  for (const std::size_t step : between) {
    keep(step);
    if (display_width(joined()) <= room) continue;
    kept.erase(step);
    break;
  }
  return joined();
}

}  // namespace

std::uint64_t sampled_duration_ns(const Profile& profile) {
  std::uint64_t duration = 0;
  for (const ProfileRecording& recording : profile.recordings) {
    duration += recording.last_time_ns.value_or(0) - recording.first_time_ns.value_or(0);
  }
  return duration;
}

std::string sample_summary(const Profile& profile) {
  const SampleCounts& counts = profile.counts;
  std::string text = format_count(counts.samples, "sample");
  if (counts.filtered_out != 0) text += fmt::format(" of {}", format_count(counts.samples + counts.filtered_out));
  if (const std::uint64_t duration = sampled_duration_ns(profile)) text += " over " + format_duration(duration);
  if (profile.has_imports()) return text + ", not audited";
  text += fmt::format(", {} lost", format_count(profile.totals.lost));
  return counts.samples == 0 ? text : text + ", " + stack_summary(profile);
}

std::string time_summary(const TimeBalance& time) {
  std::string text = fmt::format("{} of CPU time ({} user, {} system)", format_duration(time.used_ns()),
                                 format_duration(time.user_ns), format_duration(time.system_ns));
  if (!time.knows_unsampled_time()) return text;
  text += fmt::format(", {} of it unsampled", format_share(time.unsampled_sum_ns, time.used_ns()));
  if (time.sampling_ns <= time.used_ns() / 1000) return text;
  return fmt::format("{} and {} spent on sampling", text, format_share(time.sampling_ns, time.used_ns()));
}

void write_time_json(const Profile& profile, JsonWriter& json) {
  const std::optional<TimeBalance> time = time_balance(profile);
  if (!time) {
    json.member("cpu_time", std::optional<std::uint64_t>{});
    return;
  }
  json.key("cpu_time")
      .begin_object()
      .member("user_ns", time->user_ns)
      .member("system_ns", time->system_ns)
      .member("sampled_ns", value_if(time->has_sampled_time, time->sampled_ns))
      .member("sampling_ns", time->sampling_ns)
      .member("unsampled_ns", value_if(time->knows_unsampled_time(), time->unsampled_sum_ns))
      .end_object();
}

std::optional<Share> least_whole_share(const Profile& profile) {
  std::optional<Share> least;
  for (const ProfileMeasure& measure : sampled_measures(profile)) {
    Share share{measure.name};
    for (const ProfileRow& row : profile.rows) {
      if (!measure.includes(row.event) || row.amount.samples == 0) continue;
      if (row.end == StackEnd::root) share.part = saturating_sum(share.part, row.amount.weight);
      if (row.end == StackEnd::root || is_broken(row.end)) share.whole = saturating_sum(share.whole, row.amount.weight);
    }
    if (share.whole != 0 && (!least || share.fraction() < least->fraction())) least = std::move(share);
  }
  return least;
}

TextTable entry_table(const Profile& profile, const ProfileMeasure& measure, const Breakdown& breakdown,
                      Grouping grouping, std::span<const EntryId> entries) {
  if (grouping == Grouping::comm) return comm_table(profile, measure, breakdown, entries);
  if (is_by_task(grouping)) return task_table(profile, measure, breakdown, grouping, entries);
  TextTable table{{{"  Self"}, {"Total"}, {weight_title(measure), ColumnKind::number, true}}};
  if (grouping == Grouping::line) table.columns.push_back({"Line", ColumnKind::text});
  // Only its file tells one script's `main` from another's.
  const bool has_scripts = std::ranges::any_of(profile.modules, &ProfileModule::is_script);
  if (grouping == Grouping::function) table.columns.push_back({"Module", ColumnKind::text, !has_scripts});
  table.columns.push_back({grouping == Grouping::module ? "Module" : "Function", ColumnKind::text});

  absl::flat_hash_map<std::pair<ModuleId, std::string_view>, int> namesakes;
  for (const Entry& entry : breakdown.tree.entries) ++namesakes[{entry.module, entry.name}];
  const std::uint64_t whole = breakdown.tree.total().weight;
  for (const EntryId id : entries) {
    const Entry& entry = breakdown.tree.entries[id];
    const EntrySummary& summary = breakdown.summaries[id];
    std::vector<std::string> cells{format_share(summary.self.weight, whole), format_share(summary.total.weight, whole),
                                   summary.self == Amount{} ? "-" : measure.format_short(summary.self.weight)};
    const std::string module = module_label(profile, entry.module);
    if (grouping == Grouping::line) cells.push_back(entry.source.line != 0 ? entry.name : module);
    if (grouping == Grouping::function) cells.push_back(module);
    const ProfileFunction& function = profile.functions[entry.source.function];
    const bool shows_file = grouping == Grouping::line || (grouping == Grouping::function && entry.is_script);
    cells.push_back(shows_file ? function.name : entry.name);
    if (grouping == Grouping::function && !function.local_to.empty() && namesakes[{entry.module, entry.name}] > 1) {
      cells.back() += fmt::format("{}{}]", kFileMark, local_file_label(profile, function));
    }
    const bool is_doubtful = summary.is_mostly_corrected() || summary.is_mostly_guessed();
    table.rows.push_back({std::move(cells), trust_marks(summary), is_doubtful ? Ink::warning : Ink::plain});
  }
  return table;
}

TextTable label_table(const ProfileMeasure& measure, const Breakdown& breakdown, std::string_view key,
                      std::span<const EntryId> entries) {
  TextTable table{share_columns(measure)};
  table.columns.push_back({std::string(key), ColumnKind::verbatim});
  for (const EntryId id : entries) {
    const Entry& entry = breakdown.tree.entries[id];
    std::vector<std::string> cells = share_cells(measure, breakdown, id);
    cells.push_back(entry.kind == EntryKind::label ? label_caption(entry.name) : entry.name);
    table.rows.push_back(
        {.cells = std::move(cells), .ink = entry.kind == EntryKind::no_label ? Ink::faint : Ink::plain});
  }
  return table;
}

void append_no_label_row(const CallTree& tree, std::vector<EntryId>& listed) {
  const auto found = std::ranges::find(tree.entries, EntryKind::no_label, &Entry::kind);
  const auto entry = static_cast<EntryId>(found - tree.entries.begin());
  if (found != tree.entries.end() && std::ranges::count(listed, entry) == 0) listed.push_back(entry);
}

std::vector<TextLine> path_outline(const Profile& profile, const CallTree& tree, std::span<const CallPath> paths,
                                   Toward toward, std::size_t width) {
  const MyCode my_code(profile);
  const std::size_t most_guides = std::max<std::size_t>(width / 6, 1);
  std::vector<TextLine> lines;
  std::vector<std::string_view> guides;
  for (const CallPath& path : paths) {
    guides.resize(path.depth);
    std::string text = fmt::format("{:>6}  ", format_share(path.weight, tree.total().weight));
    // Beyond some depth, a number says it better than more indentation would.
    if (path.depth > most_guides) text += fmt::format("{:>{}} ", path.depth + 1, 2 * most_guides - 1);
    if (path.depth <= most_guides) text += join(guides, "");
    text += path.is_last_sibling ? "└ " : "├ ";
    guides.emplace_back(path.is_last_sibling ? "  " : "│ ");

    const std::size_t room = width - std::min(width, display_width(text));
    text += path_text(my_code, tree, path.steps, toward == Toward::callers ? " ← " : " → ", room);
    lines.push_back({clip_end(text, width)});
  }
  return lines;
}

}  // namespace regprof
