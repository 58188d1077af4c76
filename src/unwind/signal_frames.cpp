#include "unwind/signal_frames.h"

#include "unwind/arch/architecture.h"
#include "unwind/frame_state.h"

namespace regprof::unwind {

const Step* signal_trampoline_step(const Code& code, std::uint64_t offset) {
  for (const SignalTrampoline& trampoline : architecture(code.abi->abi).signal_frames.trampolines) {
    const CodePattern& pattern = trampoline.pattern;
    if (code.has(offset, pattern) || code.has(offset - trampoline.first_instruction_bytes, pattern)) {
      return trampoline.step;
    }
  }
  return nullptr;
}

const Step* sigreturn_step(const Code& code, std::uint64_t offset) {
  const Step* step = nullptr;
  for (const SignalTrampoline& trampoline : architecture(code.abi->abi).signal_frames.trampolines) {
    // Where two match, the later is i386's without the pop, which has been done by now.
    if (code.has(offset - trampoline.pattern.size(), trampoline.pattern)) step = trampoline.step;
  }
  return step;
}

const Step* signal_frame_step(FrameState& frame) {
  const auto recognise = architecture(frame.abi().abi).signal_frames.step_by_contents;
  return recognise != nullptr ? recognise(frame) : nullptr;
}

}  // namespace regprof::unwind
