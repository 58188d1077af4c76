#include "capture/rings/ring_plan.h"

#include <unistd.h>

#include <algorithm>

namespace regprof {
namespace {

constexpr std::size_t kSmallestRingBytes = 32 << 10;
constexpr std::size_t kLargestTrackingRingBytes = 2 << 20;

std::size_t page_bytes() { return static_cast<std::size_t>(getpagesize()); }

}  // namespace

std::size_t RingSizes::locked_bytes() const { return sample_bytes + tracking_bytes + 2 * page_bytes(); }

std::size_t smallest_ring_bytes() { return std::max(kSmallestRingBytes, page_bytes()); }

std::vector<RingSizes> plan_rings(std::size_t cpus, std::size_t sampled_cpus, std::size_t wanted_bytes,
                                  std::size_t lockable_bytes) {
  const std::size_t smallest = smallest_ring_bytes();
  std::vector<RingSizes> plan(cpus, {smallest, smallest});
  std::size_t locked = cpus * RingSizes{smallest, smallest}.locked_bytes();
  if (locked > lockable_bytes) return {};
  for (std::size_t bytes = 2 * smallest; bytes <= wanted_bytes; bytes *= 2) {
    for (std::size_t cpu = 0; cpu < cpus; ++cpu) {
      const RingSizes grown{cpu < sampled_cpus ? bytes : smallest,
                            std::clamp(bytes / 16, smallest, kLargestTrackingRingBytes)};
      locked += grown.locked_bytes() - plan[cpu].locked_bytes();
      if (locked > lockable_bytes) return plan;
      plan[cpu] = grown;
    }
  }
  return plan;
}

}  // namespace regprof
