#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "perfdata/records/record.h"

namespace regprof {

/// One line of /proc/PID/maps. The path is a view into it.
[[nodiscard]] std::optional<MmapRecord> parse_maps_line(std::string_view line);

/// Where a process has code now: nowhere if it has ended. None if /proc does not tell.
[[nodiscard]] std::optional<std::vector<Range<Address>>> executable_ranges(std::uint32_t pid);

}  // namespace regprof
