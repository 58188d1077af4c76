#include "capture/target/target_threads.h"

#include "capture/target/procfs.h"

namespace regprof {

TargetThreads::TargetThreads(const std::vector<std::uint32_t>& pids, Listener on_change)
    : on_change_(std::move(on_change)) {
  for (const std::uint32_t pid : pids) by_process_[pid] = {pid};
}

void TargetThreads::observe(const Record& record) {
  if (const auto* comm = std::get_if<CommRecord>(&record.body); comm != nullptr && comm->is_exec) {
    // Whichever thread called exec is now the only one, and has the process's id.
    if (by_process_.contains(comm->pid)) replace(comm->pid, {comm->pid});
    return;
  }
  const auto* task = std::get_if<TaskRecord>(&record.body);
  if (task == nullptr) return;
  const auto process = by_process_.find(task->is_exit ? task->pid : task->parent_pid);
  if (process == by_process_.end()) return;
  if (!task->is_exit) {
    if (by_process_[task->pid].insert(task->tid).second) on_change_(task->tid, true);
  } else if (process->second.erase(task->tid) != 0) {
    if (process->second.empty()) by_process_.erase(process);
    on_change_(task->tid, false);
  }
}

void TargetThreads::reread() {
  for (const std::uint32_t pid : processes()) {
    const std::vector<std::uint32_t> present = present_threads_of(pid);
    replace(pid, {present.begin(), present.end()});
  }
}

void TargetThreads::replace(std::uint32_t pid, Threads threads) {
  const Threads before = std::exchange(by_process_[pid], threads);
  if (threads.empty()) by_process_.erase(pid);
  for (const std::uint32_t tid : before) {
    if (threads.erase(tid) == 0) on_change_(tid, false);
  }
  for (const std::uint32_t tid : threads) on_change_(tid, true);
}

std::vector<std::uint32_t> TargetThreads::processes() const {
  std::vector<std::uint32_t> pids;
  pids.reserve(by_process_.size());
  for (const auto& [pid, threads] : by_process_) pids.push_back(pid);
  return pids;
}

std::vector<std::uint32_t> TargetThreads::present_threads_of(std::uint32_t pid) const {
  if (proc_shows_our_pids()) return threads_of(pid);
  const auto process = by_process_.find(pid);
  if (process == by_process_.end()) return {};
  return {process->second.begin(), process->second.end()};
}

}  // namespace regprof
