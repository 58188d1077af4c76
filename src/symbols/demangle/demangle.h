#pragma once

#include <string>
#include <string_view>

namespace regprof {

/// A C++ or Rust name as its source spells it; any other name, or one past the limits, as it is. A suffix after "@",
/// as in "name@plt", is kept.
[[nodiscard]] std::string demangle(std::string_view name);

/// `name` without the suffixes that compilers give to a function's copies and parts, such as ".isra.0" and ".cold".
[[nodiscard]] std::string_view without_clone_suffix(std::string_view name);

}  // namespace regprof
