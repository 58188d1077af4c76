#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/measure.h"
#include "perfdata/header/recording_info.h"

namespace regprof {

/// Whether `-e pattern` means this event. A pattern may leave out the modifiers, the core's PMU, or both.
[[nodiscard]] bool event_matches(std::string_view pattern, std::string_view event_name);

/// What the weights of one of a recording's events mean. Events that differ only in their core's PMU have one measure,
/// unless one of the `-e` patterns in `chosen_events` names such a PMU.
[[nodiscard]] Measure measure_of(const Event& event, const RecordingInfo& info,
                                 std::span<const std::string> chosen_events = {});

}  // namespace regprof
