#include "unwind/arch/x86/x86.h"
#include "unwind/code/listing.h"

namespace regprof::unwind::x86 {
namespace {

/// The length of `ff /r` with this ModRM and SIB byte.
std::uint64_t indirect_call_length(unsigned modrm, unsigned sib) {
  const unsigned mod = modrm >> 6;
  if (mod == 3) return 2;
  const bool has_sib = (modrm & 7) == 4;
  const bool is_absolute = mod == 0 && ((has_sib ? sib : modrm) & 7) == 5;
  const unsigned displacement = mod == 2 || is_absolute ? 4 : mod;
  return 2 + (has_sib ? 1U : 0U) + displacement;
}

bool follows_call(const Code& code, CodePosition end) {
  if (code.u8(end - 5) == 0xe8) return true;
  for (const std::uint64_t length : {2U, 3U, 4U, 6U, 7U}) {
    const unsigned modrm = code.u8(end - length + 1);
    const bool is_near_or_far_call = code.u8(end - length) == 0xff && (modrm & 0x30) == 0x10;
    if (is_near_or_far_call && indirect_call_length(modrm, code.u8(end - length + 2)) == length) return true;
  }
  return code.abi->abi == Abi::x86_32 && code.u8(end - 7) == 0x9a;
}

std::optional<std::uint64_t> direct_call_target(const Code& code, std::uint64_t end) {
  if (code.u8(end - 5) != 0xe8) return std::nullopt;
  return end + sign_extend(code.u32(end - 4), 32);
}

/// Whether the byte before `end` belongs to an instruction that goes on to the next, as the c3 of `mov %rax,%rbx` does,
/// which alone would be a `ret`. Decoding that starts at a wrong byte falls into step within a few instructions.
bool follows_ordinary_byte(Listing& listing, CodePosition end) {
  constexpr std::uint64_t kRunUpBytes = 24;
  for (CodePosition position = end - std::min(end, kRunUpBytes); position < end;) {
    const Instruction instruction = listing.at(position);
    position += std::max<std::uint64_t>(instruction.size, 1);
    if (position >= end) return instruction.flow == Flow::next;
  }
  return false;
}

/// x86 functions start in too many ways to list, so look for the end of the one before.
std::optional<FunctionStart> function_start_at(Listing& listing, CodePosition end, CodePosition limit) {
  const Code& code = listing.code();
  const bool follows_exit = code.u8(end - 1) == 0xc3 || code.u8(end - 1) == 0xf4 || code.u8(end - 5) == 0xe9 ||
                            (code.u8(end - 1) == 0xcc && code.u8(end) != 0xcc) || code.has(end - 2, "0f 0b") ||
                            code.has(end - 6, "ff 25") || (code.u16(end - 2) & 0xf8ff) == 0xe0ff;
  const bool follows_branch = code.u8(end - 5) == 0xe8 || code.u8(end - 2) == 0xeb;
  if ((!follows_exit && !follows_branch) || follows_ordinary_byte(listing, end)) return std::nullopt;
  constexpr std::uint64_t kLongestPadding = 64;
  CodePosition start = end;
  while (start < limit && start - end < kLongestPadding) {
    const Instruction instruction = listing.at(start);
    if (instruction.flow != Flow::padding) break;
    start += instruction.size;
  }
  return FunctionStart{start, !follows_exit && start == end, !follows_exit};
}

}  // namespace

Landmarks landmarks(Abi abi) {
  constexpr Register kRsi = 4;
  constexpr Register kEcx = 1;
  Landmarks marks{follows_call, direct_call_target, function_start_at};
  if (abi == Abi::x86_64) {
    marks.stack_bottoms = {
        {0, "48 89 dc 48 8b 3c 24"},  // glibc's makecontext
        {3, "55 ff e3"},              // Boost.Context's make_fcontext
        {0,
         "89 c7 31 c0 b0 3c 0f 05"},  // The exit system call, after a thread's start that its C library does not mark
    };
    marks.frame_pointer_setups = {"55 48 89 e5", "55 48 8b ec"};
    marks.system_calls = {"0f 05"};
    marks.clone_numbers = {"b8 38 00 00 00", "b8 b3 01 00 00", "31 c0 b0 38"};
    marks.clone_registers = {.result = 0, .stack_argument = kRsi};
  } else {
    marks.stack_bottoms = {{0, "8d 24 9c"}, {3, "55 ff e3"}, {0, "89 c3 31 c0 40 cd 80"}};  // The same three
    marks.frame_pointer_setups = {"55 89 e5", "55 8b ec"};
    marks.system_calls = {"cd 80"};
    marks.clone_numbers = {"b8 78 00 00 00", "b8 b3 01 00 00", "b0 78"};
    marks.clone_registers = {.result = 0, .stack_argument = kEcx};
  }
  return marks;
}

}  // namespace regprof::unwind::x86
