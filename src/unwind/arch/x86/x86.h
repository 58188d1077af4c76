#pragma once

// x86-64 and i386.

#include "unwind/arch/architecture.h"

namespace regprof::unwind::x86 {

[[nodiscard]] std::unique_ptr<InstructionDecoder> make_decoder(Abi abi);
[[nodiscard]] Landmarks landmarks(Abi abi);
[[nodiscard]] SignalFrames signal_frames(Abi abi);

}  // namespace regprof::unwind::x86
