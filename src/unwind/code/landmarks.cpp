#include "unwind/code/landmarks.h"

#include <algorithm>

namespace regprof::unwind {
namespace {

/// The length of `ff /r` with this ModRM and SIB byte.
std::uint64_t x86_indirect_length(unsigned modrm, unsigned sib) {
  const unsigned mod = modrm >> 6;
  if (mod == 3) return 2;
  const bool has_sib = (modrm & 7) == 4;
  const bool is_absolute = mod == 0 && ((has_sib ? sib : modrm) & 7) == 5;
  const unsigned displacement = mod == 2 || is_absolute ? 4 : mod;
  return 2 + (has_sib ? 1U : 0U) + displacement;
}

bool follows_x86_call(const Code& code, std::uint64_t end) {
  if (code.u8(end - 5) == 0xe8) return true;
  for (const std::uint64_t length : {2U, 3U, 4U, 6U, 7U}) {
    const unsigned modrm = code.u8(end - length + 1);
    const bool is_near_or_far_call = code.u8(end - length) == 0xff && (modrm & 0x30) == 0x10;
    if (is_near_or_far_call && x86_indirect_length(modrm, code.u8(end - length + 2)) == length) return true;
  }
  return code.abi->abi == Abi::x86_32 && code.u8(end - 7) == 0x9a;
}

bool follows_arm64_call(const Code& code, std::uint64_t end) {
  const std::uint32_t word = code.u32(end - 4);
  return end % 4 == 0 && ((word & 0xfc000000) == 0x94000000 ||  // bl
                          (word & 0xfefff000) == 0xd63f0000);   // blr, blraa and kin
}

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

struct StackBottom {
  Abi abi;
  /// How much of the pattern comes before the return address.
  std::uint8_t before;
  CodePattern pattern;
};

constexpr auto kStackBottoms = std::to_array<StackBottom>({
    // glibc's makecontext.
    {Abi::x86_64, 0, "48 89 dc 48 8b 3c 24"},
    {Abi::x86_32, 0, "8d 24 9c"},
    {Abi::arm64, 0, "?? ?? 03 d5 e0 03 13 aa ?? ?? ?? b5"},
    {Abi::arm32, 0, "04 00 b0 e1 ?? ?? ?? 1a ?? ?? ?? ea"},
    // Boost.Context's make_fcontext.
    {Abi::x86_64, 3, "55 ff e3"},
    {Abi::x86_32, 3, "55 ff e3"},
    {Abi::arm64, 4, "c0 03 5f d6 00 00 80 d2 ?? ?? ?? 97"},
    {Abi::arm64, 4, "c0 03 5f d6 00 00 80 d2 ?? ?? ?? 94"},
    {Abi::arm32, 4, "1e ff 2f e1 00 00 a0 e3 ?? ?? ?? eb"},
    // A thread's start in a C library that does not mark it: a call, and then the exit system call.
    {Abi::x86_64, 0, "89 c7 31 c0 b0 3c 0f 05"},
    {Abi::x86_32, 0, "89 c3 31 c0 40 cd 80"},
    {Abi::arm64, 0, "a8 0b 80 d2 01 00 00 d4"},
    {Abi::arm32, 0, "01 70 a0 e3 00 00 00 ef"},
    {Abi::arm32, 0, "4f f0 01 07 00 df"},
    {Abi::arm32, 0, "01 27 00 df"},
    // runtime.goexit in a Go program without symbols.
    {Abi::x86_64, 1, "90 e8 ?? ?? ?? ?? 90 cc"},
});

struct AbiPattern {
  Abi abi;
  CodePattern pattern;
};

constexpr auto kSystemCalls = std::to_array<AbiPattern>({
    {Abi::x86_64, "0f 05"},
    {Abi::x86_32, "cd 80"},
    {Abi::arm64, "01 00 00 d4"},
    {Abi::arm32, "00 00 00 ef"},
    {Abi::arm32, "00 df"},
});

/// These load the number of clone or clone3.
constexpr auto kCloneNumbers = std::to_array<AbiPattern>({
    {Abi::x86_64, "b8 38 00 00 00"},
    {Abi::x86_64, "b8 b3 01 00 00"},
    {Abi::x86_64, "31 c0 b0 38"},
    {Abi::x86_32, "b8 78 00 00 00"},
    {Abi::x86_32, "b8 b3 01 00 00"},
    {Abi::x86_32, "b0 78"},
    {Abi::arm64, "88 1b 80 d2"},
    {Abi::arm64, "68 36 80 d2"},
    {Abi::arm32, "78 70 a0 e3"},
    {Abi::arm32, "4f f0 78 07"},
    {Abi::arm32, "40 f2 b3 17"},
    {Abi::arm32, "78 27"},
});

bool loads_clone_number_before(const Code& code, std::uint64_t system_call) {
  constexpr std::uint64_t kArgumentSetup = 40;
  return std::ranges::any_of(kCloneNumbers, [&](const AbiPattern& load) {
    return load.abi == code.abi->abi && load.pattern.find_before(code.image, system_call, kArgumentSetup);
  });
}

}  // namespace

bool follows_call(const Code& code, CodePosition position) {
  if (code.is_x86()) return follows_x86_call(code, position);
  if (code.abi->abi == Abi::arm64) return follows_arm64_call(code, position);
  return code.is_thumb(position) ? follows_thumb_call(code, position - 1) : follows_arm_call(code, position);
}

std::optional<std::uint64_t> direct_call_target(const Code& code, std::uint64_t offset) {
  const std::uint32_t word = code.u32(offset - 4);
  if (code.is_x86() && code.u8(offset - 5) == 0xe8) return offset + sign_extend(word, 32);
  if (code.abi->abi == Abi::arm64 && (word & 0xfc000000) == 0x94000000) return offset - 4 + 4 * sign_extend(word, 26);
  return std::nullopt;
}

bool is_stack_bottom(const Code& code, std::uint64_t offset) {
  return std::ranges::any_of(kStackBottoms, [&](const StackBottom& bottom) {
    return bottom.abi == code.abi->abi && code.has(offset - bottom.before, bottom.pattern);
  });
}

bool is_in_pc_thunk(const Code& code, std::uint64_t offset) {
  return code.abi->abi == Abi::x86_32 && (code.has(offset, "8b ?? 24 c3") || code.has(offset - 3, "8b ?? 24 c3"));
}

bool follows_clone(const Code& code, std::uint64_t offset) {
  constexpr std::uint64_t kUntilThePathsPart = 12;
  return std::ranges::any_of(kSystemCalls, [&](const AbiPattern& call) {
    if (call.abi != code.abi->abi) return false;
    const std::optional<std::uint64_t> start = call.pattern.find_before(code.image, offset, kUntilThePathsPart);
    return start && loads_clone_number_before(code, *start);
  });
}

CloneRegisters clone_registers(Abi abi) {
  constexpr Register kRsi = 4;
  return {.result = 0, .stack_argument = abi == Abi::x86_64 ? kRsi : Register{1}};
}

}  // namespace regprof::unwind
