#pragma once

#include <string_view>

#include "perfdata/header/recording_info.h"

namespace regprof {

/// Whether `event` records calls, and `pattern` is what was typed after --call. The sampled function can have
/// another name: a call of memcpy runs one of its implementations, such as __memmove_avx_unaligned_erms.
/// With the recording's `info`, an event that has exactly this name is the only match.
[[nodiscard]] bool is_call_event_named(const Event& event, std::string_view pattern,
                                       const RecordingInfo* info = nullptr);

/// Whether --function `pattern` names one of the recording's call events. If so, it is not matched against stacks.
[[nodiscard]] bool names_call_event(const RecordingInfo& info, std::string_view pattern);

}  // namespace regprof
