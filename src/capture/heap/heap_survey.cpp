#include "capture/heap/heap_survey.h"

#include <elf.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text/escape.h"
#include "capture/heap/patch/allocator_functions.h"
#include "capture/target/procfs.h"
#include "elf/elf_symbols.h"
#include "runtimes/own_heaps.h"

namespace regprof {
namespace {

constexpr std::size_t kMostNamedPrograms = 8;
constexpr std::string_view kStaticObstacle = "static";

void add_program_name(std::set<std::string>& names, std::string name) {
  if (names.size() < kMostNamedPrograms) names.insert(std::move(name));
}

bool has_heap_marker(const ElfFile& elf, std::string_view marker) {
  return marker.starts_with('.') && elf.find_section(marker) != nullptr;
}

}  // namespace

void HeapSurvey::observe(const Record& record) {
  if (const auto* mapping = std::get_if<MmapRecord>(&record.body)) on_mapping(*mapping);
  if (const auto* comm = std::get_if<CommRecord>(&record.body); comm != nullptr && comm->is_exec) {
    end_program(comm->pid);
    const bool is_handled = handled_at_exec_.erase(comm->pid) != 0;
    processes_[comm->pid] = {.name = std::string(comm->name), .has_library = is_handled, .is_patched = is_handled};
    processes_[comm->pid].threads = {comm->tid};
  }
  if (const auto* task = std::get_if<TaskRecord>(&record.body)) on_task(*task);
}

/// A thread publishes each message before it exits, so none can follow the end of the last thread.
void HeapSurvey::on_task(const TaskRecord& task) {
  if (!task.is_exit && !task.is_synthesized && task.pid == task.tid) {
    end_program(task.pid);
    // Whatever is missed of its program is told of its parent.
    processes_[task.pid] = {.has_library = true, .has_program_file = true};
  }
  Process* process = find(task.pid);
  if (process == nullptr) return;
  if (!task.is_exit) process->threads.insert(task.tid);
  if (task.is_exit && process->threads.erase(task.tid) != 0 && process->threads.empty() && is_exiting(task.pid))
    end_program(task.pid);
}

HeapSurvey::Process* HeapSurvey::find(std::uint32_t pid) {
  const auto process = processes_.find(pid);
  return process != processes_.end() ? &process->second : nullptr;
}

void HeapSurvey::note_handled(std::uint32_t pid, bool is_before_exec) {
  if (is_before_exec) {
    handled_at_exec_.insert(pid);
  } else {
    processes_[pid] = {.has_library = true, .is_patched = true};
  }
}

void HeapSurvey::on_mapping(const MmapRecord& mapping) {
  constexpr std::size_t kMostFiles = 4096;
  Process* process = mapping.executable && mapping.mode == Mode::user ? find(mapping.pid) : nullptr;
  if (process == nullptr || (mapping.build_id.empty() && mapping.inode == 0)) return;
  // exec maps the program before its dynamic linker.
  const bool is_program = !std::exchange(process->has_program_file, true);
  const std::string identity = fmt::format("{} {}:{} {} {}", mapping.build_id.hex(), mapping.device_major,
                                           mapping.device_minor, mapping.inode, is_program);
  auto known = by_identity_.find(identity);
  if (known == by_identity_.end()) {
    const LiveFile file = files_.open(mapping, std::nullopt);
    files_.release(file.copied_bytes);
    if (!file.elf) return;
    if (by_identity_.size() == kMostFiles) by_identity_.clear();
    known = by_identity_.emplace(identity, look_at(*file.elf, is_program)).first;
  }
  if (!is_program) return;
  process->obstacle = known->second.obstacle;
  process->is_new_static_program = process->obstacle == kStaticObstacle && !process->has_library;
  process->hides_allocator = known->second.hides_allocator;
}

HeapSurvey::FileFacts HeapSurvey::look_at(const ElfFile& elf, bool is_program) {
  absl::flat_hash_map<std::string_view, std::string_view> notices;
  for (const OwnHeap& heap : own_heaps()) {
    if (has_heap_marker(elf, heap.marker)) diagnostics_.notice(std::string(heap.notice));
    notices[heap.marker] = heap.notice;
  }
  const ElfSymbols exports(elf, SHT_DYNSYM);
  for (std::size_t index = 0; index < exports.size(); ++index) {
    const ElfSymbol symbol = exports[index];
    const auto found = symbol.section != SHN_UNDEF ? notices.find(exports.name_of(symbol)) : notices.end();
    if (found != notices.end()) diagnostics_.notice(std::string(found->second));
  }
  if (!is_program) return {};
  if (!elf.is_64_bit()) return {.obstacle = "32-bit"};
  return {.obstacle = is_static_program(elf) ? kStaticObstacle : "", .hides_allocator = has_own_allocator(elf)};
}

void HeapSurvey::end_program(std::uint32_t pid) {
  const auto found = processes_.find(pid);
  if (found == processes_.end()) return;
  const Process& process = found->second;
  const std::string name = printable(process.name);
  if (!process.has_library) {
    add_program_name(missed_, process.obstacle.empty() ? name : fmt::format("{} ({})", name, process.obstacle));
  } else if (process.hides_allocator && !process.is_patched) {
    add_program_name(partly_missed_, name);
  }
  processes_.erase(found);
}

void HeapSurvey::finish(bool is_attached) {
  for (auto next = processes_.begin(); next != processes_.end();) end_program((next++)->first);
  if (!missed_.empty()) {
    diagnostics_.warn(
        fmt::format("the heap of {} is not recorded. {}", fmt::join(missed_, ", "),
                    is_attached ? "With -p, a process is lost at its exec. Start the program under regprof instead."
                                : "A program must be 64-bit, and keep LD_PRELOAD, its user and its IPC namespace. A "
                                  "static one needs its symbols, and to be the command itself if it is brief."));
  }
  if (!partly_missed_.empty()) {
    diagnostics_.warn(
        fmt::format("the allocator that is linked into {} is not recorded. Make that program the command itself.",
                    fmt::join(partly_missed_, ", ")));
  }
}

}  // namespace regprof
