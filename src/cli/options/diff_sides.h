#pragma once

#include <string>

#include "profile/profile.h"
#include "query/sample_filter.h"

namespace regprof {

/// The filter for one side of `diff -i`: `common`, narrowed by "KEY=VALUE" or by "SINCE..UNTIL", in which either date
/// may be left out. Throws UsageError.
[[nodiscard]] FilterSpec filter_of_side(FilterSpec common, const std::string& side, std::uint64_t now_ns);

/// More hosts or a longer range would pass for a slowdown.
void warn_of_unequal_sides(std::span<const Profile> before, std::span<const Profile> after, Diagnostics& diagnostics);

}  // namespace regprof
