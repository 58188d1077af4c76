#include "unwind/arch/arm64/arm64.h"
#include "unwind/code/listing.h"

namespace regprof::unwind::arm64 {
namespace {

bool follows_call(const Code& code, CodePosition end) {
  const std::uint32_t word = code.u32(end - 4);
  return end % 4 == 0 && ((word & 0xfc000000) == 0x94000000 ||  // bl
                          (word & 0xfefff000) == 0xd63f0000);   // blr, blraa and kin
}

std::optional<std::uint64_t> direct_call_target(const Code& code, std::uint64_t end) {
  const std::uint32_t word = code.u32(end - 4);
  if ((word & 0xfc000000) != 0x94000000) return std::nullopt;
  return end - 4 + 4 * sign_extend(word, 26);
}

/// The first of the instructions that lower sp.
std::optional<FunctionStart> function_start_at(Listing& listing, CodePosition position, CodePosition /*limit*/) {
  const Code& code = listing.code();
  const auto lowers_sp = [&](CodePosition at) {
    const std::uint32_t word = code.u32(at);
    return (word & 0xff8003ff) == 0xd10003ff ||  // sub sp, sp, #n
           (word & 0x3be003e0) == 0x29a003e0 ||  // stp a, b, [sp, #-n]!
           (word & 0xfbf00fe0) == 0xf8100fe0;    // str a, [sp, #-n]!
  };
  return lowers_sp(position) && !lowers_sp(position - 4) ? std::optional(FunctionStart{position}) : std::nullopt;
}

}  // namespace

Landmarks landmarks() {
  Landmarks marks{follows_call, direct_call_target, function_start_at};
  marks.stack_bottoms = {
      {0, "?? ?? 03 d5 e0 03 13 aa ?? ?? ?? b5"},  // glibc's makecontext
      {4, "c0 03 5f d6 00 00 80 d2 ?? ?? ?? 97"},  // Boost.Context's make_fcontext
      {4, "c0 03 5f d6 00 00 80 d2 ?? ?? ?? 94"},
      {0, "a8 0b 80 d2 01 00 00 d4"},  // The exit system call, after a thread's start that its C library does not mark
  };
  marks.frame_pointer_setups = {"fd 7b ?? a9 fd 03 00 91"};
  marks.system_calls = {"01 00 00 d4"};
  marks.clone_numbers = {"88 1b 80 d2", "68 36 80 d2"};
  marks.clone_registers = {.result = 0, .stack_argument = 1};
  return marks;
}

}  // namespace regprof::unwind::arm64
