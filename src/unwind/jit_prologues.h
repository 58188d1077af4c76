#pragma once

#include "unwind/frame_state.h"

namespace regprof::unwind {

/// The step out of JIT code that is making its frame record or has given it up, where the frame pointer would skip the
/// caller. `code` starts at the frame's pc. None anywhere else, and for any ABI but x86-64.
[[nodiscard]] std::optional<Step> jit_prologue_step(Bytes code, FrameState& frame);

}  // namespace regprof::unwind
