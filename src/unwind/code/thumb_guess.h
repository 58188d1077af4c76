#pragma once

#include "unwind/code/code.h"

namespace regprof::unwind {

/// Whether the arm32 code around `offset` is more likely Thumb than ARM. Samples lack the CPSR, which would tell.
[[nodiscard]] bool looks_like_thumb(const Code& code, std::uint64_t offset);

}  // namespace regprof::unwind
