#include "unwind/arch/arm64/arm64.h"
#include "unwind/arch/sigcontext.h"
#include "unwind/frame_state.h"

namespace regprof::unwind::arm64 {
namespace {

/// siginfo, and then the part of ucontext before its sigcontext.
constexpr std::int32_t kSigcontextOffset = kSiginfoBytes + 176;

const Step* signal_step() {
  // The sigcontext starts with the fault's address.
  static const Step step = sigcontext_step(Abi::arm64, kSigcontextOffset + 8);
  return &step;
}

const Step* step_by_contents(FrameState& frame) {
  constexpr std::uint64_t kFirstExtensionRecord = kSigcontextOffset + 288;
  constexpr std::uint64_t kFpsimdMagic = 0x46508001;
  return frame.read(frame.sp() + kFirstExtensionRecord, 4) == kFpsimdMagic ? signal_step() : nullptr;
}

}  // namespace

SignalFrames signal_frames() { return {{{"68 11 80 d2 01 00 00 d4", 4, signal_step()}}, step_by_contents}; }

}  // namespace regprof::unwind::arm64
