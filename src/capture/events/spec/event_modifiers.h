#pragma once

#include <linux/perf_event.h>

#include <string_view>

namespace regprof {

/// Whether `text` is one or more of the letters that can follow an event, such as "upp".
[[nodiscard]] bool is_modifier_list(std::string_view text);

/// `attr` has its type and configs, which "P" needs to ask the kernel. "S" and "W" are the group's, and
/// change nothing here. Throws UsageError.
void apply_modifiers(std::string_view letters, perf_event_attr& attr);

}  // namespace regprof
