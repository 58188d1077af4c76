#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace regprof {

/// A sentence that offers the names nearest to a mistyped one, or nothing if none is near. `which` says what the
/// candidates have in common, as in "that have samples".
[[nodiscard]] std::optional<std::string> suggest_names(std::string_view typed,
                                                       std::span<const std::string_view> candidates,
                                                       std::string_view which = {});

}  // namespace regprof
