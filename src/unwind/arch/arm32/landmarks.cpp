#include "unwind/arch/arm32/arm32.h"
#include "unwind/code/listing.h"

namespace regprof::unwind::arm32 {
namespace {

bool follows_arm_call(const Code& code, std::uint64_t end) {
  const std::uint32_t word = code.u32(end - 4);
  return end % 4 == 0 && ((word & 0x0f000000) == 0x0b000000 ||              // bl
                          (word & 0xfe000000) == 0xfa000000 ||              // blx label
                          (word & 0x0ffffff0) == 0x012fff30 ||              // blx register
                          (code.u32(end - 8) & 0x0fffffff) == 0x01a0e00f);  // mov lr, pc; then any branch
}

bool follows_thumb_call(const Code& code, std::uint64_t end) {
  const std::uint16_t last = code.u16(end - 2);
  return (last & 0xff87) == 0x4780 ||                                            // blx register
         ((code.u16(end - 4) & 0xf800) == 0xf000 && (last & 0xc000) == 0xc000);  // bl, blx label
}

bool follows_call(const Code& code, CodePosition end) {
  return code.is_thumb(end) ? follows_thumb_call(code, end - 1) : follows_arm_call(code, end);
}

/// A push of lr, with the room that a variadic function makes for its arguments just before.
std::optional<FunctionStart> function_start_at(Listing& listing, CodePosition position, CodePosition /*limit*/) {
  const Code& code = listing.code();
  if (code.is_thumb(position)) {
    const std::uint64_t at = position - 1;
    const bool pushes_lr =
        (code.u16(at) & 0xff00) == 0xb500 || (code.u32(at) & 0xe000ffff) == 0x4000e92d || code.u32(at) == 0xed04f84d;
    const bool makes_room = (code.u16(at - 2) & 0xfff0) == 0xb400 || (code.u16(at - 2) & 0xfff8) == 0xb080;
    return pushes_lr ? std::optional(FunctionStart{position - (makes_room ? 2 : 0)}) : std::nullopt;
  }
  const std::uint32_t before = code.u32(position - 4);
  const bool pushes_lr = (code.u32(position) & 0xffff4000) == 0xe92d4000 || code.u32(position) == 0xe52de004;
  const bool makes_room = (before & 0xfffffff0) == 0xe92d0000 || (before & 0xffffffe0) == 0xe24dd000;
  return pushes_lr ? std::optional(FunctionStart{position - (makes_room ? 4 : 0)}) : std::nullopt;
}

}  // namespace

Landmarks landmarks() {
  Landmarks marks{follows_call, nullptr, function_start_at};
  marks.stack_bottoms = {
      {0, "04 00 b0 e1 ?? ?? ?? 1a ?? ?? ?? ea"},  // glibc's makecontext
      {4, "1e ff 2f e1 00 00 a0 e3 ?? ?? ?? eb"},  // Boost.Context's make_fcontext
      {0, "01 70 a0 e3 00 00 00 ef"},  // The exit system call, after a thread's start that its C library does not mark
      {0, "4f f0 01 07 00 df"},
      {0, "01 27 00 df"},
  };
  // Frame pointers are never followed: each compiler and instruction set lays out the frame record in its own way.
  marks.system_calls = {"00 00 00 ef", "00 df"};
  marks.clone_numbers = {"78 70 a0 e3", "4f f0 78 07", "40 f2 b3 17", "78 27"};
  marks.clone_registers = {.result = 0, .stack_argument = 1};
  return marks;
}

}  // namespace regprof::unwind::arm32
