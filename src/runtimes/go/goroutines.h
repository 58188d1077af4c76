#pragma once

// How compiled Go code knows its goroutine. A goroutine changes threads, and its stack moves as it grows, so only `g`
// and the distance from the stack's top stay the same during a call.

#include <optional>

#include "abi/abi.h"

namespace regprof::go {

/// Of g.stack.hi.
inline constexpr unsigned kStackTopOffset = 8;

/// The register that holds `g`: r14 on x86-64 from Go 1.17, and x28 on arm64. 32-bit code is not known.
[[nodiscard]] constexpr std::optional<Register> goroutine_register(Abi abi) {
  if (abi == Abi::x86_64) return 14;
  if (abi == Abi::arm64) return 28;
  return std::nullopt;
}

}  // namespace regprof::go
