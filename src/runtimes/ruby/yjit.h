#pragma once

#include "unwind/runtime_rules.h"

namespace regprof::ruby {

/// On x86-64. On arm64, YJIT's frames have a frame pointer.
[[nodiscard]] std::optional<unwind::JitStep> step_out_of_yjit_code(const unwind::WalkSoFar& walk);

/// Whether 3.1's YJIT, about to run `code`, has yet to fill in the control frame that r13 points to.
[[nodiscard]] bool is_filling_frame(Bytes code);

}  // namespace regprof::ruby
