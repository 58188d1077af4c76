#include "capture/accounting/target_usage.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "capture/events/kernel_access.h"
#include "capture/target/procfs.h"
#include "model/time_account.h"

namespace regprof {
namespace {

/// In any other, the tasks outside it have the idle task's id, and their samples cannot be told from its.
bool is_in_first_pid_namespace() {
  constexpr ino_t kFirstNamespaceInode = 0xeffffffc;
  struct stat status{};
  return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == kFirstNamespaceInode;
}

FileDescriptor open_task_clock(std::uint32_t tid) {
  // It counts the time in the kernel too: `exclude_kernel` affects only a clock's samples.
  perf_event_attr attr = software_event(PERF_COUNT_SW_TASK_CLOCK);
  attr.sample_period = 0;
  attr.disabled = 0;
  attr.inherit = 1;
  return open_perf_event(attr, {.id = static_cast<int>(tid)}, -1);
}

std::uint64_t count_of_event(const FileDescriptor& event) {
  std::uint64_t count = 0;
  return ::read(event.get(), &count, sizeof count) == sizeof count ? count : 0;
}

}  // namespace

TargetUsage::TargetUsage(const LiveTarget& target, std::vector<int> cpus)
    : target_(target), cpus_(std::move(cpus)), cgroup_folder_(target.cgroup_folder()) {
  if (!cgroup_folder_.empty() && !cgroup_time(cgroup_folder_)) cgroup_folder_.clear();
  if (target.is_cpu_wide()) {
    is_known_ = target.cgroup_fd() >= 0 ? !cgroup_folder_.empty() && cpus_.empty() : is_in_first_pid_namespace();
    return;
  }
  is_known_ = cpus_.empty();
  if (!is_known_) return;
  if (proc_shows_our_pids()) {
    processes_.emplace(target.is_launched() ? std::vector<std::uint32_t>{} : target.whole_processes(),
                       target.lone_threads());
  }
  if (!cgroup_folder_.empty()) return;
  // Beyond this many, their descriptors could be wanted for the samples.
  constexpr std::size_t kMostThreads = 256;
  for (const std::uint32_t pid : target.whole_processes()) {
    std::vector<std::uint32_t> tids = target.is_launched() ? std::vector{pid} : threads_of(pid);
    if (task_clocks_.size() + tids.size() > kMostThreads) tids = {pid};
    for (const std::uint32_t tid : tids) task_clocks_.push_back(open_task_clock(tid));
  }
}

CpuTime TargetUsage::time_by_tasks(std::span<const std::uint32_t> pids) {
  const CpuTime coarse = processes_ ? processes_->read(pids) : CpuTime{};
  if (!target_.is_launched()) return coarse;
  const CpuTime exact = ended_child_time(target_.whole_processes().front()).value_or(CpuTime{});
  return std::ranges::max(coarse, exact, {}, &CpuTime::total_ns);
}

TargetUsage::Reading TargetUsage::take_reading(std::span<const std::uint32_t> pids) {
  Reading reading{.by_tasks = time_by_tasks(pids)};
  if (processes_) reading.left_out_by_tasks = processes_->left_out();
  if (!cgroup_folder_.empty()) {
    reading.by_group = cgroup_time(cgroup_folder_).value_or(CpuTime{});
    return reading;
  }
  const MachineTimes machine = machine_times(read_file("/proc/stat").value_or(""), cpus_);
  if (target_.is_cpu_wide()) reading.by_group = machine.tasks;
  reading.stolen_ns = machine.stolen_ns;
  for (const FileDescriptor& clock : task_clocks_) reading.task_clock_ns += count_of_event(clock);
  return reading;
}

CpuTime TargetUsage::read(std::span<const std::uint32_t> pids) {
  const Reading now = take_reading(pids);
  CpuTime best = std::ranges::max(now.by_tasks.since(start_.by_tasks), now.by_group.since(start_.by_group), {},
                                  &CpuTime::total_ns);
  const std::uint64_t by_clock_ns =
      excess_of(excess_of(now.task_clock_ns, start_.task_clock_ns), excess_of(now.stolen_ns, start_.stolen_ns));
  // A task clock does not tell user from system time. What it alone has seen is mostly that of the children left out.
  CpuTime example = now.left_out_by_tasks.since(start_.left_out_by_tasks);
  example += best;
  return best += example.scaled_to(excess_of(by_clock_ns, best.total_ns()));
}

}  // namespace regprof
