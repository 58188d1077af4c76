#pragma once

#include <algorithm>
#include <cstdint>

#include "model/measure.h"

namespace regprof {

/// When the time that a sample stands for began. A wait is stamped at its end, and any other sample is a moment.
[[nodiscard]] inline std::uint64_t span_start_ns(std::uint64_t time_ns, std::uint64_t weight,
                                                 const MeasureTraits& traits) {
  return traits.is_duration ? time_ns - std::min(weight, time_ns) : time_ns;
}

}  // namespace regprof
