#include "process/process_table.h"

#include <absl/container/flat_hash_set.h>

#include "binary/find/running_kernel.h"

namespace regprof {
namespace {

constexpr std::size_t kExitedThreadsKept = 512;

FileOffset offset_in_module(const MmapRecord& record, const Module& module) {
  switch (module.kind()) {
    case ModuleKind::file: return record.offset;
    case ModuleKind::vdso:
      return {0};  // Some kernels report its address here.
    // A kernel module lies elsewhere at each load, so it is named by the distance from its start.
    case ModuleKind::kernel: return {module.path() == kKernelPath ? record.range.start.value : 0};
    default: return {record.range.start.value};
  }
}

/// Copy on write. A process's children share its space, and so does whoever holds one of its samples.
AddressSpace& writable(std::shared_ptr<const AddressSpace>& space) {
  if (space.use_count() > 1) space = std::make_shared<AddressSpace>(*space);
  // Every space was made by make_shared<AddressSpace>, so none is a constant object.
  return const_cast<AddressSpace&>(*space);
}

}  // namespace

MmapRecord record_of(std::uint32_t pid, const Mapping& mapping) {
  return {.pid = pid,
          .tid = pid,
          .range = mapping.range,
          .offset = mapping.offset,
          .path = mapping.module->path(),
          .build_id = mapping.module->build_id()};
}

const Module* ProcessTable::apply(const Record& record) {
  if (const auto* mmap = std::get_if<MmapRecord>(&record.body)) return map(*mmap, record.origin.time_ns);
  if (const auto* comm = std::get_if<CommRecord>(&record.body)) rename(*comm);
  if (const auto* task = std::get_if<TaskRecord>(&record.body)) {
    task->is_exit ? exit(*task, record.origin.time_ns.value_or(0)) : fork(*task);
  }
  return nullptr;
}

const Module* ProcessTable::map(const MmapRecord& record, std::optional<std::uint64_t> time_ns) {
  const bool is_kernel = record.mode == Mode::kernel || record.pid == kKernelPid;
  if (is_guest(record.mode) || (!record.executable && !is_kernel)) return nullptr;
  const Module& module = modules_.module_for(record, time_ns);
  // A recording need not name a process's leader, which must keep it alive while other threads come and go.
  if (!is_kernel && !processes_.contains(record.pid)) thread(record.pid, record.pid);
  if (is_kernel) kernel_records_[record.range.start] = {record, std::string(record.path)};
  writable(is_kernel ? kernel_ : processes_[record.pid].space)
      .map({record.range, offset_in_module(record, module), &module, record.offset.value - record.range.start.value});
  return &module;
}

void ProcessTable::map(std::uint32_t pid, const Mapping& mapping) { writable(processes_[pid].space).map(mapping); }

void ProcessTable::unmap(std::uint32_t pid, Range<Address> range) {
  if (const auto found = processes_.find(pid); found != processes_.end()) writable(found->second.space).unmap(range);
}

void ProcessTable::rename(const CommRecord& record) {
  Thread& renamed = thread(record.pid, record.tid);
  renamed.name = record.name;
  if (!record.is_exec) return;
  // When another thread calls exec, the leader exits and that thread takes its id.
  renamed.exit_ns.reset();
  end_other_threads(record);
  Process& process = processes_[record.pid];
  process.space = no_mappings();
  process.is_in_exec = true;
}

/// The id that such a thread had before gets no exit record.
void ProcessTable::end_other_threads(const CommRecord& exec) {
  if (processes_[exec.pid].thread_count == 1) return;
  std::vector<std::uint32_t> others;
  for (const auto& [tid, thread] : threads_) {
    if (thread.pid == exec.pid && tid != exec.tid && !thread.exit_ns) others.push_back(tid);
  }
  for (const std::uint32_t tid : others) exit({.pid = exec.pid, .tid = tid}, 0);
}

void ProcessTable::fork(const TaskRecord& record) {
  std::string name(thread_name(record.parent_pid, record.parent_tid));
  if (record.is_synthesized) {
    Thread& running = thread(record.pid, record.tid);
    if (running.name.empty()) running.name = std::move(name);
    if (record.pid == record.tid) processes_[record.pid].space = no_mappings();
    return;
  }
  // The kernel reuses ids.
  forget(record.tid);
  thread(record.pid, record.tid).name = std::move(name);
  if (record.pid == record.parent_pid || record.pid != record.tid) return;
  Process& child = processes_[record.pid];
  child.space = process(record.parent_pid).space;
  child.is_in_exec = false;
}

void ProcessTable::exit(const TaskRecord& record, std::uint64_t time_ns) {
  thread(record.pid, record.tid).exit_ns = time_ns;
  exited_.push_back(record.tid);
  if (exited_.size() <= kExitedThreadsKept) return;
  const std::uint32_t oldest = exited_.front();
  exited_.pop_front();
  if (const auto found = threads_.find(oldest); found != threads_.end() && found->second.exit_ns) forget(oldest);
}

void ProcessTable::unmap_exited(std::uint64_t time_ns) {
  if (exited_.empty()) return;
  absl::flat_hash_set<std::uint32_t> running;
  for (const auto& [tid, thread] : threads_) {
    if (!thread.exit_ns || *thread.exit_ns > time_ns) running.insert(thread.pid);
  }
  for (auto& [pid, process] : processes_) {
    if (!running.contains(pid)) process.space = no_mappings();
  }
}

ProcessTable::Thread& ProcessTable::thread(std::uint32_t pid, std::uint32_t tid) {
  if (const auto found = threads_.find(tid); found != threads_.end() && found->second.pid == pid) return found->second;
  forget(tid);
  ++processes_[pid].thread_count;
  return threads_[tid] = {.pid = pid};
}

void ProcessTable::forget(std::uint32_t tid) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return;
  const std::uint32_t pid = found->second.pid;
  threads_.erase(found);
  if (--processes_[pid].thread_count == 0) processes_.erase(pid);
}

void ProcessTable::mark_exec_done(std::uint32_t pid) {
  if (const auto found = processes_.find(pid); found != processes_.end()) found->second.is_in_exec = false;
}

const Process& ProcessTable::process(std::uint32_t pid) const {
  static const Process unknown;
  const auto found = processes_.find(pid);
  return found != processes_.end() ? found->second : unknown;
}

std::string_view ProcessTable::thread_name(std::uint32_t pid, std::uint32_t tid) const {
  const auto found = threads_.find(tid);
  if (found != threads_.end() && found->second.pid == pid) return found->second.name;
  return pid == 0 && tid == 0 ? "swapper" : "";
}

void ProcessTable::describe(const RecordObserver& emit) const {
  for (const auto& [start, kept] : kernel_records_) {
    MmapRecord mapping = kept.first;
    mapping.path = kept.second;
    emit({.origin = {.pid = mapping.pid, .tid = mapping.tid}, .body = mapping}, nullptr);
  }
  std::unordered_map<std::uint32_t, bool> is_running;
  for (const auto& [tid, thread] : threads_) {
    is_running[thread.pid] |= !thread.exit_ns;
    if (thread.exit_ns || thread.name.empty()) continue;
    emit({.origin = {.pid = thread.pid, .tid = tid}, .body = CommRecord{thread.pid, tid, thread.name}}, nullptr);
  }
  for (const auto& [pid, process] : processes_) {
    if (is_running.contains(pid) && !is_running[pid]) continue;
    for (const Mapping& mapping : process.space->mappings()) {
      emit({.origin = {.pid = pid, .tid = pid}, .body = record_of(pid, mapping)}, mapping.module);
    }
  }
}

}  // namespace regprof
