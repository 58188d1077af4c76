#pragma once

// perf's names for the events that every kernel numbers alike.

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace regprof {

struct EventCode {
  std::uint32_t type = 0;
  std::uint64_t config = 0;
};

/// A hardware, software or cache event such as "cycles", "cs" or "L1-dcache-load-misses", in any letter case.
[[nodiscard]] std::optional<EventCode> find_generic_event(std::string_view name);
/// "cycles" for "cpu-cycles". Any other name stays as it is.
[[nodiscard]] std::string usual_event_name(std::string_view name);
/// The usual spelling of each.
[[nodiscard]] std::vector<std::string> generic_event_names();

/// What to call an event that its recording does not name, such as "cycles:u" or "r1a8".
[[nodiscard]] std::string name_from_attr(const perf_event_attr& attr);

}  // namespace regprof
