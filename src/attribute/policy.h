#pragma once

#include <cstdint>

namespace regprof {

/// What to do with a guest's sample, whose registers are the host's.
enum class GuestPolicy : std::uint8_t {
  omit,  ///< Keep the sample, without registers.
  zero,  ///< Keep it with zeroed sets, for consumers that need a fixed shape.
  skip,  ///< Leave it out, and count it.
};

struct AttributionPolicy {
  GuestPolicy guest = GuestPolicy::omit;
  /// Show samples as the kernel gave them, for comparison.
  bool raw = false;
};

}  // namespace regprof
