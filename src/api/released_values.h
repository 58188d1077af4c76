#pragma once

// A program that was compiled with the released headers has `name(Via)` and `name(StackEnd)` inlined, with tables that
// throw at any newer value. So the public structs only ever hold released values, and a newer one is replaced by the
// nearest of them. SampleDetails gives the exact one, as text.

#include "regprof/terms.h"

namespace regprof {

constexpr Via nearest_released(Via via) {
  if (via <= Via::prologue) return via;
  return is_guess(via) ? Via::frame_pointer : Via::recorded;
}

constexpr StackEnd nearest_released(StackEnd end) { return end <= StackEnd::unknown ? end : StackEnd::unknown; }

}  // namespace regprof
