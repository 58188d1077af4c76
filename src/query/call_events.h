#pragma once

#include <string_view>

#include "perfdata/header/recording_info.h"

namespace regprof {

/// Whether `event` records calls, and `pattern` is what was typed after --call. The code that ran can have another
/// name: memcpy's is that of one of its implementations.
/// Given the recording's `info`, an event with exactly that name shuts out those that merely resemble it.
[[nodiscard]] bool is_call_event_named(const Event& event, std::string_view pattern,
                                       const RecordingInfo* info = nullptr);

/// Whether --function `pattern` means some of the recording's call events. That meaning comes before any other.
[[nodiscard]] bool names_call_event(const RecordingInfo& info, std::string_view pattern);

}  // namespace regprof
