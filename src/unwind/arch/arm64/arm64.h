#pragma once

#include "unwind/arch/architecture.h"

namespace regprof::unwind::arm64 {

[[nodiscard]] std::unique_ptr<InstructionDecoder> make_decoder(Abi abi);
[[nodiscard]] Landmarks landmarks();
[[nodiscard]] SignalFrames signal_frames();

}  // namespace regprof::unwind::arm64
