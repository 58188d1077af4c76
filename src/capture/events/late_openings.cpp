// The part of EventSet that opens events during a recording: on CPUs that come online, on new threads that have not
// inherited them, and on the tasks of a command that has left its cgroup.

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <ranges>
#include <thread>

#include "capture/events/opening.h"

namespace regprof {

void EventSet::observe(const Record& record) {
  threads_.observe(record);
  const auto* task = std::get_if<TaskRecord>(&record.body);
  if (task == nullptr) return;
  if (task->is_exit) {
    caught_up_ns_.erase(task->tid);
  } else if (threads_.has_process(task->pid)) {
    catch_up_with_added_cpus(*task, record.origin.time_ns.value_or(0));
  }
}

/// A fork is seen a moment late. If its parent got an added CPU's events in that moment, the child has not inherited
/// them.
void EventSet::catch_up_with_added_cpus(const TaskRecord& fork, std::uint64_t time_ns) {
  const auto parent = caught_up_ns_.find(fork.parent_tid);
  if (time_ns > (parent != caught_up_ns_.end() ? std::max(parent->second, cpu_added_ns_) : cpu_added_ns_)) return;
  for (const std::unique_ptr<Opening>& opening : own_) {
    if (opening->inherits) open_on_new_thread(*opening, fork.tid, Cpus(rings_).subspan(first_added_cpu_));
  }
  caught_up_ns_[fork.tid] = kernel_time_ns();
}

void EventSet::open_on_new_thread(Opening& opening, std::uint32_t tid, Cpus cpus) {
  try {
    open_on(opening, {.id = static_cast<int>(tid)}, opening.inherits, cpus);
  } catch (const OpenRefused& refusal) {
    diagnostics_.warn(fmt::format("some new threads are not sampled: {}", errno_text(refusal.error())));
  }
}

void EventSet::add_processes(std::span<const std::uint32_t> pids) {
  if (pids.empty()) return;
  const std::lock_guard cpus_lock(cpus_mutex_);
  may_overlap_ = true;
  // The youngest is the likeliest to fork before it has the events.
  for (const std::uint32_t pid : std::views::reverse(pids)) {
    threads_.add_process(pid);
    for (const std::unique_ptr<Opening>& opening : own_) open_on_threads_of(*opening, {&pid, 1}, rings_);
  }
}

void EventSet::enable_again() {
  // Long enough for the forks that had to wait for the first call to go on.
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  const std::lock_guard lock(mutex_);
  for (Opening* opening : openings_) {
    if (opening->is_enabled) opening->control(PERF_EVENT_IOC_ENABLE);
  }
}

void EventSet::reread_threads() { threads_.reread(); }

void EventSet::follow_thread(std::uint32_t tid, bool is_born) {
  const auto id = static_cast<int>(tid);
  for (const std::unique_ptr<Opening>& opening : own_) {
    if (opening->inherits || opening->is_on_command_cgroup()) continue;
    if (!is_born) {
      Opening::Descriptors closed;
      const std::lock_guard lock(mutex_);
      closed =
          opening->retire(opening->descriptors.lower_bound({id, 0}), opening->descriptors.upper_bound({id, INT_MAX}));
      continue;
    }
    open_on_new_thread(*opening, tid, rings_);
  }
}

bool EventSet::follow_out_of_cgroup(std::span<const std::uint32_t> pids) {
  const auto has_left = [&](std::uint32_t pid) { return target_.command_cgroup()->was_left_by(pid); };
  if (!uses_command_cgroup() || std::ranges::none_of(pids, has_left)) return false;
  diagnostics_.notice("a process has left the command's cgroup, so from now on the shortest tasks are missed");
  const std::lock_guard cpus_lock(cpus_mutex_);
  may_overlap_ = true;
  for (const std::unique_ptr<Opening>& opening : own_) {
    if (!opening->is_on_command_cgroup()) continue;
    Opening::Descriptors closed;
    {
      const std::lock_guard lock(mutex_);
      closed = opening->retire(opening->descriptors.begin(), opening->descriptors.end());
      opening->scope.reset();
      opening->inherits = true;
      // Under the old numbers, the new events' records would be taken for duplicates.
      opening->take_new_numbers();
    }
    try {
      open_on_processes(*opening, rings_);
    } catch (const OpenRefused& refusal) {
      diagnostics_.warn(fmt::format("some threads are no longer sampled: {}", errno_text(refusal.error())));
    }
  }
  return true;
}

void EventSet::open_on_online_cpu(int cpu, std::optional<CpuRings> new_rings) {
  const std::lock_guard cpus_lock(cpus_mutex_);
  const bool is_new = new_rings.has_value();
  if (is_new) rings_.push_back(std::move(*new_rings));
  const Cpus cpus(&*std::ranges::find(rings_, cpu, &CpuRings::cpu), 1);
  if (bpf_ != nullptr) reconnect_bpf(cpus.front());
  // A process that was forked a moment ago can have inherited from one whose turn came first.
  if (is_new && !is_cpu_wide()) may_overlap_ = true;
  for (Opening* opening : openings_) {
    if (!is_new) {
      // A task's events outlive their CPU's absence. The kernel never starts a whole CPU's events again.
      if (!is_cpu_wide() && !opening->is_on_command_cgroup()) continue;
      const int cgroup_fd = opening->is_on_command_cgroup() ? opening->scope->cgroup_fd : target_.cgroup_fd();
      Opening::Descriptors closed;
      const std::lock_guard lock(mutex_);
      const auto [first, last] = opening->descriptors.equal_range({cgroup_fd, cpu});
      closed = opening->retire(first, last);
    }
    opening->group.reread_cpus();
    try {
      open_on_subjects(*opening, cpus);
    } catch (const Error& error) {
      diagnostics_.warn(fmt::format("CPU {} has come online, and is not wholly sampled: {}", cpu, error.what()));
    }
  }
  if (is_new) cpu_added_ns_ = kernel_time_ns();
}

void EventSet::reconnect_bpf(const CpuRings& rings) {
  const std::lock_guard lock(mutex_);
  try {
    if (const FileDescriptor replaced = bpf_->connect(rings)) {
      closed_losses_.samples += lost_records(replaced, bpf_->output_read_format());
      closed_.emplace_back(kernel_time_ns(), event_id(replaced));
    }
    sources_[event_id(bpf_->outputs().at(rings.cpu))] = {};
  } catch (const Error& error) {
    diagnostics_.warn(
        fmt::format("CPU {} has come online, and its samples have no stacks: {}", rings.cpu, error.what()));
  }
}

}  // namespace regprof
