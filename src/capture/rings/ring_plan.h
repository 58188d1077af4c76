#pragma once

// How to share out the memory that can be locked. A ring is a power of two of pages and one more, so rings of one size
// can leave nearly half of it unused: an ordinary user's 516 KiB for each CPU hold a ring of 512 KiB, but no tracking
// ring beside it. So the rings start at the smallest size, and are doubled in turn for as long as the memory lasts.

#include <cstddef>
#include <vector>

namespace regprof {

struct RingSizes {
  std::size_t sample_bytes = 0;
  std::size_t tracking_bytes = 0;

  /// What the kernel charges for the two.
  [[nodiscard]] std::size_t locked_bytes() const;
  bool operator==(const RingSizes&) const = default;
};

[[nodiscard]] std::size_t smallest_ring_bytes();

/// The sizes for `cpus` CPUs, of which the first `sampled_cpus` want `wanted_bytes` for their samples, and the earlier
/// have the stronger claim. Empty if `lockable_bytes` are too few even for the smallest rings.
[[nodiscard]] std::vector<RingSizes> plan_rings(std::size_t cpus, std::size_t sampled_cpus, std::size_t wanted_bytes,
                                                std::size_t lockable_bytes);

}  // namespace regprof
