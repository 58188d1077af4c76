#include <array>

#include "unwind/arch/sigcontext.h"
#include "unwind/arch/x86/x86.h"

namespace regprof::unwind::x86 {
namespace {

SignalFrames x86_64_frames() {
  constexpr auto kWords = std::to_array<Register>({8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16});
  // ucontext
  static const Step step = sigcontext_step(Abi::x86_64, 40, kWords);
  return {.trampolines = {{"48 c7 c0 0f 00 00 00 0f 05", 7, &step}, {"b8 0f 00 00 00 0f 05", 5, &step}}};
}

SignalFrames i386_frames() {
  constexpr auto kWords = std::to_array<Register>({7, 6, 5, 4, 3, 2, 1, 0, kUnusedWord, kUnusedWord, 8});
  // The signal's number until the trampoline pops it, and a sigcontext that starts with four segment registers.
  static const Step before_pop = sigcontext_step(Abi::x86_32, 4 + 16, kWords);
  static const Step plain = sigcontext_step(Abi::x86_32, 16, kWords);
  // The handler's three arguments, siginfo, ucontext
  static const Step with_siginfo = sigcontext_step(Abi::x86_32, 12 + kSiginfoBytes + 20 + 16, kWords);
  return {.trampolines = {{"58 b8 77 00 00 00 cd 80", 0, &before_pop},
                          {"b8 77 00 00 00 cd 80", 5, &plain},
                          {"b8 ad 00 00 00 cd 80", 5, &with_siginfo}}};
}

}  // namespace

SignalFrames signal_frames(Abi abi) { return abi == Abi::x86_64 ? x86_64_frames() : i386_frames(); }

}  // namespace regprof::unwind::x86
