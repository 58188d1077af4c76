#include "profile/tree/entry_table.h"

#include <fmt/format.h>

#include "base/text/text.h"
#include "profile/labels.h"
#include "profile/next_id.h"
#include "query/names/file_labels.h"

namespace regprof {
namespace {

bool is_by_task_id(Grouping grouping) { return grouping == Grouping::thread || grouping == Grouping::process; }

std::uint64_t task_identity(const ProfileThread& thread, Grouping grouping) {
  const auto id = grouping == Grouping::process ? thread.pid : thread.tid;
  return std::uint64_t{thread.recording} << 32 | id.value_or(UINT32_MAX);
}

}  // namespace

std::string gap_name(StackEnd end) { return fmt::format("[{}]", name(end)); }

std::string module_label(const Profile& profile, ModuleId module) {
  const ProfileModule& found = profile.modules[module];
  if (found.is_script()) return std::string(script_file_label(profile, found.path));
  if (found.path.starts_with("[kernel.kallsyms]")) return "[kernel]";
  if (found.path == "//anon") return "[anonymous]";
  const std::string_view name = base_name(found.path);
  return name.empty() ? "[unknown]" : std::string(name);
}

EntryTable::EntryTable(const Profile& profile, const TreeOptions& options)
    : profile_(profile),
      options_(options),
      file_labels_(options.grouping == Grouping::line ? file_labels(profile.files) : std::vector<std::string>()),
      entries_{{.name = "all", .kind = EntryKind::task}},
      code_(is_by_line() ? profile.lines.size() : profile.functions.size(), kUnseen),
      tasks_(profile.threads.size(), kUnseen),
      label_sets_(profile.label_sets.size(), kUnseen) {
  if (!is_by_task_id(options.grouping)) return;
  for (ThreadId id = 0; id < profile.threads.size(); ++id) note_name(id);
  // A task can return to an earlier name, as behind a shim that execs its namesake. The rows show that, by their order.
  for (const ProfileRow& row : profile.rows) note_name(row.thread);
}

void EntryTable::note_name(ThreadId id) {
  const ProfileThread& thread = profile_.threads[id];
  ThreadId& naming_thread = naming_threads_.try_emplace(task_identity(thread, options_.grouping), id).first->second;
  if (options_.grouping != Grouping::process || thread.tid == thread.pid) naming_thread = id;
}

EntryId EntryTable::of_code(const ProfileFrame& frame, std::uint32_t line) {
  const SourceLine source = profile_.lines[frame.first_line + line];
  EntryId& id = code_[is_by_line() ? frame.first_line + line : source.function];
  if (id != kUnseen) return id;
  if (options_.grouping == Grouping::frame) return id = intern_frame(frame, line);

  std::uint64_t identity = std::uint64_t{source.function} << 32;
  if (options_.grouping == Grouping::line) identity |= source.file;
  if (options_.grouping == Grouping::module) identity = profile_.functions[source.function].module;
  if (options_.grouping == Grouping::name) identity = 0;
  return id = intern(describe_code(source, frame.mode), identity);
}

EntryId EntryTable::intern_frame(const ProfileFrame& frame, std::uint32_t line) {
  const SourceLine source = profile_.lines[frame.first_line + line];
  const FunctionId holder = profile_.lines[frame.first_line + frame.line_count - 1].function;
  const std::uint32_t depth = frame.line_count - 1 - line;
  const auto [found, is_new] = frames_.try_emplace(
      {source.function, source.file, source.line, holder, depth, frame.mode, is_guess(frame.via)}, next_id(entries_));
  if (!is_new) return found->second;
  Entry& entry = entries_.emplace_back(describe_code(source, frame.mode));
  entry.source = source;
  entry.holder = holder;
  entry.inline_depth = depth;
  entry.is_guessed = is_guess(frame.via);
  entry.first_in_function = first_in_functions_.try_emplace(source.function, found->second).first->second;
  return found->second;
}

Entry EntryTable::describe_code(SourceLine source, Mode mode) const {
  const ProfileFunction& function = profile_.functions[source.function];
  Entry entry{script_names_.name_of(profile_, function),
              EntryKind::code,
              mode,
              function.module,
              {source.function, function.file}};
  entry.is_script = function.is_script();
  if (options_.grouping == Grouping::module) {
    entry.name = module_label(profile_, function.module);
    entry.source = {};
  } else if (options_.grouping == Grouping::line) {
    const std::string_view file = entry.is_script ? script_file_label(profile_, profile_.modules[function.module].path)
                                                  : file_labels_[source.file];
    if (source.line != 0) entry.name = fmt::format("{}:{}", file, source.line);
    entry.source = source;
  } else if (options_.name_of) {
    entry.name = options_.name_of(function);
  }
  return entry;
}

EntryId EntryTable::of_task(ThreadId thread) {
  EntryId& id = tasks_[thread];
  if (id != kUnseen) return id;
  const bool by_id = is_by_task_id(options_.grouping);
  const std::uint64_t identity = by_id ? task_identity(profile_.threads[thread], options_.grouping) : 0;
  const ThreadId naming_thread = by_id ? naming_threads_.at(identity) : thread;
  const std::string& comm = profile_.threads[naming_thread].comm;
  return id = intern({.name = comm.empty() ? "[unknown]" : comm, .kind = EntryKind::task, .thread = naming_thread},
                     identity);
}

EntryId EntryTable::of_labels(LabelSetId labels) {
  EntryId& id = label_sets_[labels];
  if (id != kUnseen) return id;
  const std::string_view key = options_.grouping == Grouping::field ? kFieldLabel : options_.label_key;
  const std::optional<std::string_view> value = label_value(profile_, labels, key);
  if (!value) return id = intern({std::string(kNoLabelName), EntryKind::no_label});
  return id = intern({is_by_label(options_.grouping) ? std::string(*value) : label_caption(*value), EntryKind::label});
}

EntryId EntryTable::intern(Entry entry, std::uint64_t identity) {
  const auto [found, is_new] = ids_.try_emplace({entry.kind, entry.name, identity}, next_id(entries_));
  if (is_new) entries_.emplace_back(std::move(entry)).first_in_function = found->second;
  return found->second;
}

}  // namespace regprof
