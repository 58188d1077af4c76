#pragma once

#include "profile/load/load_profile.h"

namespace regprof {

/// As `load_profile`, but each sample of CPU time weighs what it cost on the wall clock: its time, divided by the
/// number of CPUs that ran recorded code meanwhile. Samples that the filter leaves out still count as running. Other
/// kinds of sample are left out. Throws Error if there are none that can be weighed.
[[nodiscard]] Profile load_latency_profile(Sources sources, FilterSpec filter, LoadOptions options,
                                           Diagnostics& diagnostics);

}  // namespace regprof
