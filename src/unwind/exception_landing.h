#pragma once

// To land in an exception handler, libgcc overwrites its own return address well before it moves sp. The frame that
// this leads to is real but is not its caller, and what follows that frame is read from the wrong place.

#include "model/frame.h"
#include "unwind/step.h"

namespace regprof::unwind {

/// The function that overwrites its return address, the helper that it does that with, and that one's memcpy.
inline constexpr std::size_t kLandingDepth = 3;

/// Only a function that passes values to a handler saves the register that results are returned in, which is the
/// first in every ABI.
[[nodiscard]] inline bool may_land_in_handler(const Step* step) {
  return step != nullptr && step->via == Via::cfi && !step->interrupts_caller && (step->targets() & bit_of(0)) != 0;
}

/// Whether `thrower` is one of the exception runtime's entry points, and `caller` is known to have called none.
[[nodiscard]] bool has_lost_its_caller(const AbiInfo& abi, const Frame& thrower, const Frame& caller);

}  // namespace regprof::unwind
