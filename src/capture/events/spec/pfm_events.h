#pragma once

#include <linux/perf_event.h>

#include <optional>
#include <string>

namespace regprof {

/// The type and configs of one of this CPU's own events, such as "INST_RETIRED:ANY_P" or "inst_retired.any_p".
[[nodiscard]] std::optional<perf_event_attr> find_pfm_event(const std::string& name);

}  // namespace regprof
