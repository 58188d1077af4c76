#include "capture/waits/switch_costs.h"

#include <algorithm>

#include "base/os/perf_event.h"

namespace regprof {
namespace {

/// A kernel callchain has its marker and the sampled address before the first return address.
constexpr std::size_t kFirstReturnAddress = 2;
/// How many functions the scheduler can be above a sample that it has caused.
constexpr std::size_t kMostSchedulerDepth = 4;

}  // namespace

void SwitchCosts::add(const RawSample& wait, std::uint64_t cost_ns) {
  // No copy takes this long: a hypervisor took the CPU.
  constexpr std::uint64_t kLongestCostNs = 2'000'000;
  if (cost_ns > kLongestCostNs) return;
  total_ns_ += cost_ns;
  // The sample is taken in __schedule(), or in a function that it calls.
  const std::size_t end = std::min(wait.callchain.size(), kFirstReturnAddress + 2);
  for (std::size_t index = kFirstReturnAddress; index < end; ++index) scheduler_calls_.insert(wait.callchain[index]);
}

bool SwitchCosts::claims(const RawSample& sample, std::uint64_t time_ns) {
  if (time_ns == 0 || claimed_ns_ + time_ns > total_ns_ || sample.mode() != Mode::kernel) return false;
  const std::size_t end = std::min(sample.callchain.size(), kFirstReturnAddress + kMostSchedulerDepth);
  for (std::size_t index = kFirstReturnAddress; index < end; ++index) {
    const std::uint64_t address = sample.callchain[index];
    if (address >= static_cast<std::uint64_t>(PERF_CONTEXT_MAX)) break;
    if (!scheduler_calls_.contains(address)) continue;
    claimed_ns_ += time_ns;
    return true;
  }
  return false;
}

}  // namespace regprof
