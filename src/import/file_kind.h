#pragma once

#include <cstdint>
#include <string_view>

namespace regprof {

enum class ProfileFormat : std::uint8_t { pprof, folded };

/// By the first bytes of a file that is no recording. For any other format it throws an Error, which says what the file
/// seems to be and what to do.
[[nodiscard]] ProfileFormat identify_profile(std::string_view start);

}  // namespace regprof
