#pragma once

#include <mutex>

#include "capture/accounting/target_usage.h"
#include "model/time_account.h"

namespace regprof {

/// Keeps the part of a TimeAccount that does not come from samples: the target's CPU time and the recorder's. Any
/// thread may call it.
class UsageMeter {
 public:
  UsageMeter(const LiveTarget& target, const std::vector<int>& cpus) : usage_(target, cpus) {}

  /// Whether a reading is wanted by now. They are spaced so that they take a hundredth of a CPU at most.
  [[nodiscard]] bool is_due() const;

  // `pids` are the target's processes at that moment.

  /// When sampling starts. Only the first call counts.
  void start(std::span<const std::uint32_t> pids);
  /// The account from the start until now. None before the start, and for a target whose time is not known.
  std::optional<TimeAccount> read(std::span<const std::uint32_t> pids);

 private:
  void add_crowding(const TimeAccount& before, std::uint64_t recorder_ns);

  mutable std::mutex mutex_;
  TargetUsage usage_;
  TimeAccount account_;
  std::optional<std::uint64_t> start_ns_;
  std::uint64_t due_ns_ = 0;
  std::uint64_t recorder_ns_ = 0;
};

}  // namespace regprof
