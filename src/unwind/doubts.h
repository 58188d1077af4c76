#pragma once

#include <optional>
#include <vector>

#include "abi/abi.h"
#include "model/frame.h"

namespace regprof::unwind {

/// Frames that passed their own checks, and that the rest of the walk can still show to be wrong. Each is an index.
struct Doubts {
  /// A frame that may be about to land in an exception handler: see exception_landing.h.
  std::optional<std::size_t> thrower;
  /// A frame at an address without code, where a call through a bad pointer led.
  std::optional<std::size_t> stray_call;
  /// A return address that is also a function's start, which a fiber library may have planted.
  std::optional<std::size_t> maybe_planted;
  /// A caller that was found by searching the stack.
  std::optional<std::size_t> unproven;

  /// Takes back the frames that the walk's `end` disproves, and gives the true end.
  [[nodiscard]] StackEnd settle(const AbiInfo& abi, StackEnd end, std::vector<Frame>& frames) const;
};

}  // namespace regprof::unwind
