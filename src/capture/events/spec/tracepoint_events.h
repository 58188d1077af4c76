#pragma once

#include "capture/events/spec/event_spec.h"

namespace regprof {

/// The tracepoints that "system:name" matches; both parts may have wildcards. Throws Error if tracefs cannot be read,
/// and UsageError if there is none.
[[nodiscard]] std::vector<Event> find_tracepoints(std::string_view system, std::string_view name,
                                                  const EventSources& sources);

}  // namespace regprof
