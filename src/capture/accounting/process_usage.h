#pragma once

#include <span>
#include <vector>

#include "capture/accounting/cpu_time.h"

namespace regprof {

/// Sums the CPU time of tasks that come and go, from /proc.
///
/// When a parent waits for a child, the kernel adds the child's time to the parent's, so even a process that lived
/// between two readings counts. One that nobody here waits for counts only up to its last reading.
class ProcessUsage {
 public:
  /// `running` are processes that have run before now, and `threads` are threads that count alone.
  ProcessUsage(std::span<const std::uint32_t> running, std::span<const std::uint32_t> threads);

  /// Also follows those of `pids` that are new. Returns the time of all since their starts.
  CpuTime read(std::span<const std::uint32_t> pids);
  /// The children's time that `read` has left out, since some of it is not the target's.
  [[nodiscard]] CpuTime left_out() const { return left_out_; }

 private:
  struct Task {
    std::uint32_t id = 0;
    bool is_thread = false;
    /// False if it has children that are not recorded, whose time it would take over.
    bool counts_children = true;
    std::optional<TaskTimes> last;

    [[nodiscard]] CpuTime time() const;
  };

  /// Parents are first. A child that is waited for during a reading is then missed once, and never counted twice.
  std::vector<Task> tasks_;
  CpuTime departed_;
  CpuTime left_out_;
};

}  // namespace regprof
