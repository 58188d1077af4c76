#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace regprof {

/// By LLVM's demangler, which keeps up with the C++ ABI: Clang 18 and later mangle `enable_if` and concepts in ways
/// that libiberty refuses. None if it fails too, or if the name would be too deep or too long.
[[nodiscard]] std::optional<std::string> demangle_by_llvm(std::string_view mangled);

}  // namespace regprof
