#pragma once

#include "unwind/code/code.h"

namespace regprof::unwind {

struct ThumbGuess {
  bool is_thumb;
  bool is_clear;
};

/// Whether the arm32 code around `offset` is more likely Thumb than ARM. Samples lack the CPSR, which would tell.
[[nodiscard]] ThumbGuess guess_thumb(const Code& code, std::uint64_t offset);

}  // namespace regprof::unwind
