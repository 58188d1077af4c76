#include "unwind/signal_frames.h"

#include "unwind/frame_state.h"

namespace regprof::unwind {
namespace {

constexpr Register kUnusedWord = 0xff;

/// `words` are the registers in the kernel's `struct sigcontext`, whose first is `offset` bytes above sp.
Step sigcontext_step(Abi abi, std::int32_t offset, std::span<const Register> words) {
  const AbiInfo& info = abi_info(abi);
  Step step;
  step.via = Via::signal;
  step.interrupts_caller = true;
  step.cfa = Rule::register_plus(info.sp);
  for (const Register reg : words) {
    if (reg == info.pc) {
      step.return_address = Rule::saved(offset);
    } else if (reg != kUnusedWord) {
      step.add(reg, Rule::saved(offset));
    }
    offset += info.pointer_bytes;
  }
  return step;
}

constexpr auto kX86_64Words = std::to_array<Register>({8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16});
constexpr auto kX86_32Words = std::to_array<Register>({7, 6, 5, 4, 3, 2, 1, 0, kUnusedWord, kUnusedWord, 8});
constexpr auto kArmWords = [] {
  std::array<Register, 33> words{};
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = static_cast<Register>(i);
  return words;
}();

constexpr std::int32_t kSiginfoBytes = 128;

struct SignalSteps {
  // ucontext
  Step x86_64 = sigcontext_step(Abi::x86_64, 40, kX86_64Words);
  // The signal's number until the trampoline pops it, and a sigcontext that starts with four segment registers.
  Step x86_32_before_pop = sigcontext_step(Abi::x86_32, 4 + 16, kX86_32Words);
  Step x86_32 = sigcontext_step(Abi::x86_32, 16, kX86_32Words);
  // The handler's three arguments, siginfo, ucontext
  Step x86_32_rt = sigcontext_step(Abi::x86_32, 12 + kSiginfoBytes + 20 + 16, kX86_32Words);
  // siginfo, ucontext
  Step arm64 = sigcontext_step(Abi::arm64, kSiginfoBytes + 176 + 8, kArmWords);
  // ucontext, after a siginfo if the handler takes one
  Step arm32 = sigcontext_step(Abi::arm32, 32, std::span(kArmWords).first(16));
  Step arm32_rt = sigcontext_step(Abi::arm32, kSiginfoBytes + 32, std::span(kArmWords).first(16));
};

const SignalSteps& signal_steps() {
  static const SignalSteps steps;
  return steps;
}

struct Trampoline {
  Abi abi;
  /// Loads the system call's number, and makes the call.
  CodePattern pattern;
  std::uint8_t first_instruction_bytes;
  Step SignalSteps::* step;
};

constexpr auto kTrampolines = std::to_array<Trampoline>({
    {Abi::x86_64, "48 c7 c0 0f 00 00 00 0f 05", 7, &SignalSteps::x86_64},
    {Abi::x86_64, "b8 0f 00 00 00 0f 05", 5, &SignalSteps::x86_64},
    {Abi::x86_32, "58 b8 77 00 00 00 cd 80", 0, &SignalSteps::x86_32_before_pop},
    {Abi::x86_32, "b8 77 00 00 00 cd 80", 5, &SignalSteps::x86_32},
    {Abi::x86_32, "b8 ad 00 00 00 cd 80", 5, &SignalSteps::x86_32_rt},
    {Abi::arm64, "68 11 80 d2 01 00 00 d4", 4, &SignalSteps::arm64},
    {Abi::arm32, "77 70 a0 e3 ?? 00 ?? ef", 4, &SignalSteps::arm32},
    {Abi::arm32, "4f f0 77 07 00 df", 4, &SignalSteps::arm32},
    {Abi::arm32, "77 27 ?? df", 2, &SignalSteps::arm32},
    {Abi::arm32, "ad 70 a0 e3 ?? 00 ?? ef", 4, &SignalSteps::arm32_rt},
    {Abi::arm32, "4f f0 ad 07 00 df", 4, &SignalSteps::arm32_rt},
    {Abi::arm32, "ad 27 ?? df", 2, &SignalSteps::arm32_rt},
});

}  // namespace

const Step* signal_trampoline_step(const Code& code, std::uint64_t offset) {
  for (const Trampoline& trampoline : kTrampolines) {
    if (trampoline.abi != code.abi->abi) continue;
    const CodePattern& pattern = trampoline.pattern;
    if (code.has(offset, pattern) || code.has(offset - trampoline.first_instruction_bytes, pattern)) {
      return &(signal_steps().*trampoline.step);
    }
  }
  return nullptr;
}

const Step* sigreturn_step(const Code& code, std::uint64_t offset) {
  const Step* step = nullptr;
  for (const Trampoline& trampoline : kTrampolines) {
    const bool ends_here =
        trampoline.abi == code.abi->abi && code.has(offset - trampoline.pattern.size(), trampoline.pattern);
    // Where two match, the later is the one without the pop, which has been done by now.
    if (ends_here) step = &(signal_steps().*trampoline.step);
  }
  return step;
}

const Step* signal_frame_step(FrameState& frame) {
  if (frame.abi().abi == Abi::arm64) {
    constexpr std::uint64_t kFirstExtensionRecord = kSiginfoBytes + 176 + 288;
    constexpr std::uint64_t kFpsimdMagic = 0x46508001;
    return frame.read(frame.sp() + kFirstExtensionRecord, 4) == kFpsimdMagic ? &signal_steps().arm64 : nullptr;
  }
  // The kernel puts this in the flags of a ucontext that has no siginfo before it.
  constexpr std::uint64_t kPlainFrameMagic = 0x5ac3c35a;
  const std::optional<std::uint64_t> first_word = frame.read(frame.sp());
  if (!first_word) return nullptr;
  return first_word == kPlainFrameMagic ? &signal_steps().arm32 : &signal_steps().arm32_rt;
}

}  // namespace regprof::unwind
