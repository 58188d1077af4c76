#pragma once

// A signal handler returns to a trampoline that calls sigreturn, with the interrupted registers on the stack above.
// Many trampolines have no unwind table or a wrong one, so they are known by their instructions.

#include "unwind/code/code.h"
#include "unwind/step.h"

namespace regprof::unwind {

class FrameState;

/// The step to the interrupted frame, if `offset` is in a trampoline. Else null.
[[nodiscard]] const Step* signal_trampoline_step(const Code& code, std::uint64_t offset);

/// The same if a trampoline ends at `offset`, which is where the pc is while the kernel runs sigreturn.
[[nodiscard]] const Step* sigreturn_step(const Code& code, std::uint64_t offset);

/// The same for ARM code that cannot be read, from the marks that the kernel leaves in a signal frame at sp.
[[nodiscard]] const Step* signal_frame_step(FrameState& frame);

}  // namespace regprof::unwind
