#pragma once

#include <string>

#include "capture/accounting/sampled_time.h"
#include "capture/capture_options.h"
#include "perfdata/header/recording_info.h"

namespace regprof {

/// Such as "cpu-clock at 999 Hz".
[[nodiscard]] std::string describe_sampling(const Event& event);

/// Fills in the facts that follow from the options and the events.
void note_capture_facts(const CaptureOptions& options, const SampledTime& sampled, bool was_denied_kernel,
                        RecordingInfo& info);

/// kernel.perf_event_max_sample_rate. Zero if it cannot be read.
[[nodiscard]] std::uint64_t sample_rate_limit();

}  // namespace regprof
