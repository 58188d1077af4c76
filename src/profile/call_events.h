#pragma once

#include <string_view>

#include "format/recording_info.h"

namespace regprof {

/// Whether `event` records calls, and `pattern` is what was typed after --call. The code that ran can have another
/// name: memcpy's is that of one of its implementations.
[[nodiscard]] bool is_call_event_named(const Event& event, std::string_view pattern);

/// Whether --function `pattern` means some of the recording's call events. That meaning comes before any other.
[[nodiscard]] bool names_call_event(const RecordingInfo& info, std::string_view pattern);

}  // namespace regprof
