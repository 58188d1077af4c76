#pragma once

#include <optional>
#include <vector>

#include "base/os/file.h"
#include "capture/accounting/process_usage.h"
#include "capture/target/live_target.h"

namespace regprof {

/// The CPU time that the kernel has accounted to a target of any kind.
class TargetUsage {
 public:
  /// `cpus` are those that are sampled, or none for all. The target outlives this.
  TargetUsage(const LiveTarget& target, std::vector<int> cpus);

  /// False where the kernel keeps no such sum, as for a process's time on some of the CPUs.
  [[nodiscard]] bool is_known() const { return is_known_; }

  /// Makes this moment the zero of `read`. `pids` are the target's processes.
  void restart(std::span<const std::uint32_t> pids) { start_ = take_reading(pids); }
  [[nodiscard]] CpuTime read(std::span<const std::uint32_t> pids);

 private:
  /// Each way of counting misses some time and invents none, so the largest is the best.
  struct Reading {
    /// Misses the children that nobody waits for.
    CpuTime by_tasks;
    CpuTime left_out_by_tasks;
    /// Of a cgroup or of whole CPUs. It misses what has left the cgroup.
    CpuTime by_group;
    /// Misses the end of each exit, and what setuid programs use.
    std::uint64_t task_clock_ns = 0;
    std::uint64_t stolen_ns = 0;
  };

  Reading take_reading(std::span<const std::uint32_t> pids);
  CpuTime time_by_tasks(std::span<const std::uint32_t> pids);

  const LiveTarget& target_;
  std::vector<int> cpus_;
  std::string cgroup_folder_;
  bool is_known_ = false;
  std::optional<ProcessUsage> processes_;
  /// On the threads that there were at first. Later threads and children inherit them.
  std::vector<FileDescriptor> task_clocks_;
  Reading start_;
};

}  // namespace regprof
