#pragma once

// The CPU time that the kernel has accounted to tasks, cgroups and CPUs. The sum of user and system time is exact, as
// far as its unit goes, but most kernels divide it between the two by sampling at each tick.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace regprof {

struct CpuTime {
  std::uint64_t user_ns = 0;
  std::uint64_t system_ns = 0;

  [[nodiscard]] std::uint64_t total_ns() const { return user_ns + system_ns; }
  CpuTime& operator+=(CpuTime more) {
    user_ns += more.user_ns;
    system_ns += more.system_ns;
    return *this;
  }
  [[nodiscard]] CpuTime since(CpuTime earlier) const;
  /// Another total, divided in the same ratio.
  [[nodiscard]] CpuTime scaled_to(std::uint64_t other_total_ns) const;
};

struct TaskTimes {
  std::uint32_t parent_pid = 0;
  /// Tells a task from a later one with its id.
  std::uint64_t start_ticks = 0;
  CpuTime own;
  /// Of the children that it has waited for, and of theirs.
  CpuTime children;
};

/// Of a process with all its threads, living or not, or of one thread. In steps of 10 ms. None once it is gone.
[[nodiscard]] std::optional<TaskTimes> process_times(std::uint32_t pid);
[[nodiscard]] std::optional<TaskTimes> thread_times(std::uint32_t tid);

/// Of a child that has ended and was not waited for yet, with its own children's. In steps of a microsecond.
[[nodiscard]] std::optional<CpuTime> ended_child_time(std::uint32_t pid);

/// None in version 1's hierarchy.
[[nodiscard]] std::optional<CpuTime> cgroup_time(const std::string& folder);

struct MachineTimes {
  CpuTime tasks;
  /// What a hypervisor took away. A task's clock runs on meanwhile, but its accounted time does not.
  std::uint64_t stolen_ns = 0;
};

/// From the text of /proc/stat: for these CPUs, or for all if there are none.
[[nodiscard]] MachineTimes machine_times(std::string_view stat, std::span<const int> cpus = {});

}  // namespace regprof
