#pragma once

#include "base/diagnostics.h"
#include "profile/profile.h"

namespace regprof {

/// A copy of a profile of sums with a timeline, in which each row's samples share its weight evenly and have no time.
/// If they are too many, a row is one sample, and a warning says so.
[[nodiscard]] Profile spread_into_samples(Profile profile, Diagnostics& diagnostics);

}  // namespace regprof
