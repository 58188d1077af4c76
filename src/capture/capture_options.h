#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace regprof {

/// How stack bytes leave the kernel.
enum class CaptureKind : std::uint8_t {
  automatic,  ///< BPF where it is permitted and loads, else perf.
  bpf,        ///< A BPF program copies the live stack.
  perf,       ///< The kernel's own dump, of at most 64 KiB.
};

enum class CallGraph : std::uint8_t {
  dwarf,          ///< Registers and stack bytes, for regprof's unwinder.
  frame_pointer,  ///< The kernel's walk of the frame pointers.
  none,
};

/// What to record. With no more than a command, that is the command and all that it starts.
struct Target {
  std::vector<std::uint32_t> pids;
  std::vector<std::uint32_t> tids;
  /// Whether the descendants that `pids` already have are recorded too. Those that they start later always are.
  bool subprocesses = false;
  /// A folder, or a name below the cgroup mount.
  std::string cgroup;
  bool all_processes = false;
  /// Beside another target, it only sets the duration.
  std::vector<std::string> command;

  [[nodiscard]] bool is_cpu_wide() const { return all_processes || !cgroup.empty(); }
  [[nodiscard]] bool is_attached() const { return is_cpu_wide() || !pids.empty() || !tids.empty(); }
};

struct CaptureOptions {
  Target target;
  /// The name or number of the user who runs the command.
  std::string user;
  /// Samples are taken on these CPUs, or on all if it is empty.
  std::vector<int> cpus;
  /// Whether a command may be given a cgroup of its own, in which its short tasks are sampled fairly.
  bool makes_cgroup = true;

  /// Each as `-e` takes it. None means cycles, or else cpu-clock; with `calls`, it means the calls alone.
  std::vector<std::string> events;
  /// At most one of the two is set. Neither means 999 Hz, and every hit of a tracepoint or breakpoint.
  std::optional<std::uint64_t> frequency_hz;
  std::optional<std::uint64_t> period;
  /// Gives each of those the modifier `u`, or `k`. At most one of the two is set.
  bool all_user = false;
  bool all_kernel = false;
  bool off_cpu = false;
  /// Whether a wait has the thread that woke it, where BPF can tell.
  bool wakers = true;
  /// With --heap, the mean number of allocated bytes from one sample to the next. 1 records every allocation.
  std::optional<std::uint64_t> heap_bytes;
  /// Functions whose entries are recorded.
  std::vector<std::string> calls;
  /// Whether those calls are followed to their ends, for their durations and results.
  bool returns = false;
  /// Each as --var takes it.
  std::vector<std::string> variables;
  /// Whether to read the labels of Go's `pprof.Do` and of OpenTelemetry's thread context.
  bool program_labels = false;
  /// Whether to label each process's samples with its command line. By default only a command's own processes are.
  std::optional<bool> command_lines;
  /// The same for its host, cgroup, systemd unit and container. By default only those of a cgroup or a machine are.
  std::optional<bool> host_labels;

  CaptureKind kind = CaptureKind::automatic;
  CallGraph call_graph = CallGraph::dwarf;
  /// The most stack to copy for a sample. Zero means as much as the capture can.
  std::uint64_t stack_bytes = 0;
  /// `PERF_SAMPLE_BRANCH_*` bits. Zero means no branch records.
  std::uint64_t branch_filter = 0;
  bool data_addresses = false;

  /// The registers that the file is to keep, as perf's masks. Every user register is captured whatever these say.
  std::uint64_t kept_user_slots = 0;
  std::uint64_t kept_intr_slots = 0;
  bool keep_stacks = false;

  /// Sampling begins after `delay` and lasts for `duration`.
  std::chrono::nanoseconds delay{};
  std::optional<std::chrono::nanoseconds> duration;
  /// Of each CPU's ring. Zero means what the rate needs and the locked-memory limit allows.
  std::uint64_t ring_bytes = 0;
  /// How much may wait for a slow consumer. From half of it on, stacks are shortened; near all of it, samples are lost.
  std::uint64_t queue_bytes = std::uint64_t{192} << 20;
  /// Whether SIGINT, SIGTERM, SIGHUP and SIGQUIT end the recording. A program with its own handlers clears it.
  bool handle_signals = true;

  [[nodiscard]] bool labels_command_lines() const { return command_lines.value_or(!target.is_attached()); }
  [[nodiscard]] bool labels_hosts() const { return host_labels.value_or(target.is_cpu_wide()); }
  [[nodiscard]] bool reads_variables() const { return !variables.empty() || program_labels; }
};

}  // namespace regprof
