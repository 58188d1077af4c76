#pragma once

// What /proc and /sys say about tasks and CPUs. A task can vanish at any moment, and then the answer is empty.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace regprof {

/// More than any kernel supports.
inline constexpr int kMostCpus = 65536;
/// The kernel's PID_MAX_LIMIT. A task that is being reaped has the id -1.
inline constexpr std::uint32_t kPidLimit = 4 << 20;

[[nodiscard]] std::vector<std::string> names_in_folder(const std::string& folder);
[[nodiscard]] std::vector<std::uint32_t> running_processes();
[[nodiscard]] std::vector<std::uint32_t> threads_of(std::uint32_t pid);

/// The part of a task's `stat` file that places it among the others.
struct TaskStat {
  bool is_dead = false;
  /// It runs, waits for a CPU, or is in an uninterruptible wait.
  bool is_busy = false;
  std::uint32_t parent_pid = 0;
  std::uint64_t thread_count = 0;

  /// A process outlives its first thread while it has others.
  [[nodiscard]] bool has_process_ended() const { return is_dead && thread_count <= 1; }
};
[[nodiscard]] std::optional<TaskStat> parse_task_stat(std::string_view line);

/// A line of /proc/TASK/status, such as "Tgid". `task` is a number or "self".
[[nodiscard]] std::string status_field(std::string_view task, std::string_view field);
[[nodiscard]] std::optional<std::uint32_t> process_of(std::uint32_t tid);
/// Whether it has given up its memory, or is gone.
[[nodiscard]] bool is_exiting(std::uint32_t tid);

/// False if /proc was mounted for another pid namespace, whose numbers mean other tasks.
[[nodiscard]] bool proc_shows_our_pids();

/// A number under /proc/sys/kernel.
[[nodiscard]] std::optional<std::int64_t> kernel_setting(std::string_view name);

/// Its inode. Zero if /proc does not tell.
[[nodiscard]] std::uint64_t own_pid_namespace();

/// "0,2-3". Throws UsageError.
[[nodiscard]] std::vector<int> parse_cpu_list(std::string_view list);
[[nodiscard]] std::vector<int> online_cpus();
/// All that can ever be online until the next boot.
[[nodiscard]] std::vector<int> possible_cpus();

/// CLOCK_MONOTONIC as the kernel stamps records with it, which is without the offset of a time namespace.
[[nodiscard]] std::uint64_t kernel_time_ns();
/// Added to our CLOCK_MONOTONIC, it gives that.
[[nodiscard]] std::uint64_t kernel_clock_offset_ns();

}  // namespace regprof
