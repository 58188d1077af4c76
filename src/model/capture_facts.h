#pragma once

// How a recording was made, as far as an audit needs it to give the right advice. Recordings store the numbers of these
// values, so a new one goes last.

#include <cstdint>
#include <set>
#include <string>

namespace regprof {

enum class BpfUse : std::uint8_t {
  unknown,
  used,
  not_permitted,
  declined,     ///< The options asked for another capture.
  unavailable,  ///< The recorder had the privilege, but the kernel could not run the program.
};

/// Whether all tasks on a CPU shared one timer or counter, and if not, why not. With one of its own, a task that ends
/// within its first period is never sampled.
enum class TimerSharing : std::uint8_t {
  unknown,
  shared,
  attached,
  not_permitted,
  declined,
  no_cgroup,       ///< None could be made.
  limits,          ///< One would have hidden or changed the command's limits.
  left_cgroup,     ///< A process moved itself out of it.
  reads_counters,  ///< The counts of a `:S` group belong to one thread.
};

/// The code that the event which follows CPU time leaves out.
enum class LeftOutCode : std::uint8_t { none, kernel_by_force, kernel, user };

struct CaptureFacts {
  BpfUse bpf = BpfUse::unknown;
  TimerSharing timers = TimerSharing::unknown;
  LeftOutCode left_out = LeftOutCode::none;
  bool is_root = false;
  bool uses_hardware_counter = false;
  /// The file is a copy with some of the samples. Its time account is the original's.
  bool is_filtered = false;
  /// The CPU time that one sample usually stands for. Zero if that is not known.
  std::uint64_t period_ns = 0;
  /// From `--call-graph dwarf,SIZE`. Zero without it.
  std::uint64_t stack_limit_bytes = 0;
  /// kernel.perf_event_max_sample_rate, at the start and by now.
  std::uint64_t first_rate_limit = 0;
  std::uint64_t last_rate_limit = 0;
  /// Mapped files that the recorder had no permission to read.
  std::set<std::string> unreadable_files;
  /// With --returns.
  bool times_calls = false;

  bool operator==(const CaptureFacts&) const = default;
};

}  // namespace regprof
