#include "capture/accounting/process_usage.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "capture/target/procfs.h"

namespace regprof {

ProcessUsage::ProcessUsage(std::span<const std::uint32_t> running, std::span<const std::uint32_t> threads) {
  absl::flat_hash_set<std::uint32_t> parents_of_others;
  for (const std::uint32_t pid : running.empty() ? std::vector<std::uint32_t>{} : running_processes()) {
    if (std::ranges::count(running, pid) != 0) continue;
    if (const std::optional<TaskTimes> other = process_times(pid)) parents_of_others.insert(other->parent_pid);
  }
  for (const std::uint32_t pid : running) {
    tasks_.push_back({.id = pid, .counts_children = !parents_of_others.contains(pid)});
  }
  std::ranges::sort(tasks_, {}, &Task::id);
  for (const std::uint32_t tid : threads) tasks_.push_back({.id = tid, .is_thread = true, .counts_children = false});
}

CpuTime ProcessUsage::Task::time() const {
  if (!last) return {};
  CpuTime sum = last->own;
  if (counts_children) sum += last->children;
  return sum;
}

CpuTime ProcessUsage::read(std::span<const std::uint32_t> pids) {
  absl::flat_hash_set<std::uint32_t> known;
  for (const Task& task : tasks_) known.insert(task.id);
  for (const std::uint32_t pid : pids) {
    if (!known.contains(pid)) tasks_.push_back({.id = pid});
  }

  // The processes in whose time, or in whose parent's, that of a departed child goes on.
  absl::flat_hash_set<std::uint32_t> heirs;
  std::vector<Task> living;
  CpuTime sum;
  for (Task& task : tasks_) {
    const std::optional<TaskTimes> now = task.is_thread ? thread_times(task.id) : process_times(task.id);
    if (now && (!task.last || task.last->start_ticks == now->start_ticks)) {
      if (task.last && !task.counts_children) left_out_ += now->children.since(task.last->children);
      task.last = now;
      sum += task.time();
      living.push_back(task);
    } else if (!task.last || task.is_thread || !heirs.contains(task.last->parent_pid)) {
      departed_ += task.time();
      continue;
    }
    if (task.counts_children) heirs.insert(task.id);
  }
  tasks_ = std::move(living);
  return sum += departed_;
}

}  // namespace regprof
