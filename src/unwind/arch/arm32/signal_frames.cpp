#include "unwind/arch/arm32/arm32.h"
#include "unwind/arch/sigcontext.h"
#include "unwind/frame_state.h"

namespace regprof::unwind::arm32 {
namespace {

/// The frame is a ucontext, after a siginfo if the handler takes one.
const Step* signal_step(bool has_siginfo) {
  static const Step plain = sigcontext_step(Abi::arm32, 32);
  static const Step with_siginfo = sigcontext_step(Abi::arm32, kSiginfoBytes + 32);
  return has_siginfo ? &with_siginfo : &plain;
}

const Step* step_by_contents(FrameState& frame) {
  // The kernel puts this in the flags of a ucontext that has no siginfo before it.
  constexpr std::uint64_t kPlainFrameMagic = 0x5ac3c35a;
  const std::optional<std::uint64_t> first_word = frame.read(frame.sp());
  return first_word ? signal_step(first_word != kPlainFrameMagic) : nullptr;
}

}  // namespace

SignalFrames signal_frames() {
  return {{{"77 70 a0 e3 ?? 00 ?? ef", 4, signal_step(false)},
           {"4f f0 77 07 00 df", 4, signal_step(false)},
           {"77 27 ?? df", 2, signal_step(false)},
           {"ad 70 a0 e3 ?? 00 ?? ef", 4, signal_step(true)},
           {"4f f0 ad 07 00 df", 4, signal_step(true)},
           {"ad 27 ?? df", 2, signal_step(true)}},
          step_by_contents};
}

}  // namespace regprof::unwind::arm32
