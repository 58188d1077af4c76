#include "profile/tree/entry_table.h"

#include <fmt/format.h>

#include "base/text/text.h"
#include "profile/next_id.h"

namespace regprof {
namespace {

std::uint64_t task_identity(const ProfileThread& thread, Grouping grouping) {
  const auto id = grouping == Grouping::process ? thread.pid : thread.tid;
  return std::uint64_t{thread.recording} << 32 | id.value_or(UINT32_MAX);
}

}  // namespace

std::string module_label(const Profile& profile, ModuleId module) {
  const ProfileModule& found = profile.modules[module];
  if (found.path.starts_with("[kernel.kallsyms]")) return "[kernel]";
  if (found.path == "//anon") return "[anonymous]";
  const std::string_view name = base_name(found.path);
  return name.empty() ? "[unknown]" : std::string(name);
}

EntryTable::EntryTable(const Profile& profile, const TreeOptions& options)
    : profile_(profile),
      options_(options),
      entries_{{.name = "all", .kind = EntryKind::task}},
      code_(options.grouping == Grouping::line ? profile.lines.size() : profile.functions.size(), kUnseen),
      tasks_(profile.threads.size(), kUnseen) {
  for (ThreadId id = 0; id < profile.threads.size(); ++id) {
    const ProfileThread& thread = profile.threads[id];
    ThreadId& namesake = namesakes_.try_emplace(task_identity(thread, options.grouping), id).first->second;
    if (options.grouping != Grouping::process || thread.tid == thread.pid) namesake = id;
  }
}

EntryId EntryTable::of_code(std::uint32_t line, Mode mode) {
  const SourceLine source = profile_.lines[line];
  EntryId& id = code_[options_.grouping == Grouping::line ? line : source.function];
  if (id != kUnseen) return id;

  std::uint64_t identity = std::uint64_t{source.function} << 32;
  if (options_.grouping == Grouping::line) identity |= source.file;
  if (options_.grouping == Grouping::module) identity = profile_.functions[source.function].module;
  if (options_.grouping == Grouping::name) identity = 0;
  return id = intern(describe_code(source, mode), identity);
}

Entry EntryTable::describe_code(SourceLine source, Mode mode) const {
  const ProfileFunction& function = profile_.functions[source.function];
  Entry entry{function.name, EntryKind::code, mode, function.module, {source.function, function.file}};
  if (options_.grouping == Grouping::module) {
    entry.name = module_label(profile_, function.module);
    entry.source = {};
  } else if (options_.grouping == Grouping::line) {
    if (source.line != 0) entry.name = fmt::format("{}:{}", base_name(profile_.files[source.file]), source.line);
    entry.source = source;
  } else if (options_.name_of) {
    entry.name = options_.name_of(function);
  }
  return entry;
}

EntryId EntryTable::of_task(ThreadId thread) {
  EntryId& id = tasks_[thread];
  if (id != kUnseen) return id;
  const bool by_id = is_by_task(options_.grouping);
  const std::uint64_t identity = by_id ? task_identity(profile_.threads[thread], options_.grouping) : 0;
  const ThreadId namesake = by_id ? namesakes_.at(identity) : thread;
  const std::string& comm = profile_.threads[namesake].comm;
  return id =
             intern({.name = comm.empty() ? "[unknown]" : comm, .kind = EntryKind::task, .thread = namesake}, identity);
}

EntryId EntryTable::of_gap(StackEnd end) {
  return intern({.name = fmt::format("[{}]", name(end)), .kind = EntryKind::gap});
}

EntryId EntryTable::intern(Entry entry, std::uint64_t identity) {
  const auto [found, is_new] = ids_.try_emplace({entry.kind, entry.name, identity}, next_id(entries_));
  if (is_new) entries_.push_back(std::move(entry));
  return found->second;
}

}  // namespace regprof
