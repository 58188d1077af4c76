#pragma once

#include <absl/container/flat_hash_set.h>

#include "model/raw_sample.h"

namespace regprof {

/// The time that the kernel spends on taking a stack at each context switch, and the CPU samples that fell into it.
///
/// Interrupts are off during a switch, so those samples land in the scheduler just after it.
class SwitchCosts {
 public:
  /// `wait` was sampled `cost_ns` before its thread left the CPU.
  void add(const RawSample& wait, std::uint64_t cost_ns);
  /// Whether a CPU sample that stands for `time_ns` is to be put down to this cost, and not to its function.
  [[nodiscard]] bool claims(const RawSample& sample, std::uint64_t time_ns);

  [[nodiscard]] std::uint64_t total_ns() const { return total_ns_; }

 private:
  std::uint64_t total_ns_ = 0;
  std::uint64_t claimed_ns_ = 0;
  /// The return addresses that only a stack inside the scheduler has.
  absl::flat_hash_set<std::uint64_t> scheduler_calls_;
};

}  // namespace regprof
