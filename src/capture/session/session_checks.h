#pragma once

#include "capture/capture_options.h"
#include "perfdata/header/recording_info.h"

namespace regprof {

/// The options with what they imply filled in. Throws UsageError if they contradict each other or name no target.
[[nodiscard]] CaptureOptions checked_options(CaptureOptions options);

/// What a recording says about this machine.
[[nodiscard]] RecordingInfo describe_machine();

/// The samples' clock and the wall clock, now.
[[nodiscard]] ClockReference read_clocks();

}  // namespace regprof
