#include "unwind/code/prologue_search.h"

#include "unwind/code/path_search.h"

namespace regprof::unwind {
namespace {

struct FunctionStart {
  CodePosition position;
  /// Unless it builds a frame, the code there is more likely the middle of a function.
  bool needs_frame = true;
  /// It follows a call and some padding, as the head of a loop can too.
  bool may_be_loop = false;
};

/// x86 functions start in too many ways to list, so look for the end of the one before.
std::optional<FunctionStart> x86_start_after(Listing& listing, CodePosition end, CodePosition limit) {
  const Code& code = listing.code();
  const bool follows_exit = code.u8(end - 1) == 0xc3 || code.u8(end - 1) == 0xf4 || code.u8(end - 5) == 0xe9 ||
                            (code.u8(end - 1) == 0xcc && code.u8(end) != 0xcc) || code.has(end - 2, "0f 0b") ||
                            code.has(end - 6, "ff 25") || (code.u16(end - 2) & 0xf8ff) == 0xe0ff;
  const bool follows_branch = code.u8(end - 5) == 0xe8 || code.u8(end - 2) == 0xeb;
  if (!follows_exit && !follows_branch) return std::nullopt;
  constexpr std::uint64_t kLongestPadding = 64;
  CodePosition start = end;
  while (start < limit && start - end < kLongestPadding) {
    const Instruction instruction = listing.at(start);
    if (instruction.flow != Flow::padding) break;
    start += instruction.size;
  }
  return FunctionStart{start, !follows_exit && start == end, !follows_exit};
}

/// A push of lr, with the room that a variadic function makes for its arguments just before.
std::optional<FunctionStart> arm32_start_at(const Code& code, CodePosition position) {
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

std::optional<FunctionStart> arm64_start_at(const Code& code, CodePosition position) {
  const auto lowers_sp = [&](CodePosition at) {
    const std::uint32_t word = code.u32(at);
    return (word & 0xff8003ff) == 0xd10003ff ||  // sub sp, sp, #n
           (word & 0x3be003e0) == 0x29a003e0 ||  // stp a, b, [sp, #-n]!
           (word & 0xfbf00fe0) == 0xf8100fe0;    // str a, [sp, #-n]!
  };
  return lowers_sp(position) && !lowers_sp(position - 4) ? std::optional(FunctionStart{position}) : std::nullopt;
}

/// Whether a path from a true function start could look like this one.
bool is_consistent(const AbiInfo& abi, const Path& path, const Instruction& instruction) {
  const Symbolic sp = path.machine.sp();
  if (!sp.is_sum_of(abi.sp)) return sp.base >= kMaxRegisters;
  if (sp.offset > 0) return false;
  if (abi.link_register) return true;
  if (instruction.flow == Flow::call) return abi.abi == Abi::x86_32 || (sp.offset - abi.pointer_bytes) % 16 == 0;
  // Past a call that never returns, the path may be in another function.
  return instruction.flow != Flow::returns || sp.offset == 0 || (path.last_call && path.last_call->sp == sp);
}

/// The step that undoes a path from a function's start.
std::optional<Step> step_back(const AbiInfo& abi, const Machine& machine) {
  const std::int32_t pushed_by_call = abi.link_register ? 0 : abi.pointer_bytes;
  const Symbolic sp = machine.sp();
  const bool knows_sp = sp.is_sum_of(abi.sp);
  const auto rule_of = [&](Register reg) {
    const std::optional<Symbolic> slot = machine.slot_of(reg);
    if (slot && slot->is_sum_of(abi.sp) && (!knows_sp || slot->offset >= sp.offset)) {
      return Rule::saved(slot->offset - pushed_by_call);
    }
    return machine.value(reg) == Symbolic::initial(reg) ? Rule::register_plus(reg) : Rule{};
  };

  // Another path may have moved sp by a variable amount, so a frame pointer is the safer base.
  constexpr Register kThumbFramePointer = 7;
  Register base = machine.slot_of(abi.frame_pointer) == machine.value(abi.frame_pointer) ? abi.frame_pointer : abi.sp;
  if (!knows_sp && abi.abi == Abi::arm32) {
    base = machine.value(kThumbFramePointer).is_sum_of(abi.sp) ? kThumbFramePointer : abi.frame_pointer;
  }
  if (!machine.value(base).is_sum_of(abi.sp)) return std::nullopt;

  Step step;
  step.via = Via::prologue;
  step.cfa = Rule::register_plus(base, pushed_by_call - machine.value(base).offset);
  step.return_address = abi.link_register ? rule_of(*abi.link_register) : Rule::saved(-pushed_by_call);
  if (step.return_address.kind == Rule::Kind::undefined) return std::nullopt;
  for (Register reg = 0; reg < abi.pc; ++reg) {
    if ((abi.callee_saved & bit_of(reg)) != 0 && rule_of(reg) != Rule::register_plus(reg)) step.add(reg, rule_of(reg));
  }
  return step;
}

std::optional<Step> step_from_start(Listing& listing, FunctionStart start, CodePosition position, bool at_call,
                                    std::size_t& budget) {
  const AbiInfo& abi = listing.abi();
  std::optional<Step> step;
  for (PathSearch search(listing, {.position = start.position, .machine = Machine(abi)}, budget); search.next();) {
    const Path& path = search.path();
    const Instruction& instruction = search.instruction();
    // Far past the position, a call that never returns may have led the search astray.
    if (step && (path.may_have_strayed || (path.last_call && path.last_call->end > position))) continue;
    if (!is_consistent(abi, path, instruction)) return std::nullopt;
    const bool is_loop = start.may_be_loop && instruction.flow == Flow::jump && instruction.target == start.position;
    if (is_loop) return std::nullopt;
    const bool has_arrived = at_call ? instruction.flow == Flow::call && path.position + instruction.size == position
                                     : path.position == position;
    if (!has_arrived) continue;
    const bool has_frame = path.machine.sp() != Symbolic::initial(abi.sp);
    if (!has_frame && !abi.link_register && (at_call || start.needs_frame)) return std::nullopt;
    step = step_back(abi, path.machine);
    if (!step || abi.link_register) break;
  }
  return step;
}

}  // namespace

std::optional<Step> find_prologue(Listing& listing, CodePosition position, bool at_call, std::uint64_t reach) {
  const Code& code = listing.code();
  const std::uint64_t stride = code.is_x86() ? 1 : code.is_thumb(position) ? 2 : 4;
  std::size_t budget = kSearchedInstructions;
  for (std::uint64_t back = 0; back <= std::min(position, std::min(reach, kPrologueReachBytes)) && budget > 0;
       back += stride) {
    std::optional<FunctionStart> start;
    if (code.is_x86()) {
      start = x86_start_after(listing, position - back, position);
    } else {
      start = (code.abi->abi == Abi::arm64 ? arm64_start_at : arm32_start_at)(code, position - back);
    }
    if (!start || (at_call && start->position == position)) continue;
    if (std::optional<Step> step = step_from_start(listing, *start, position, at_call, budget)) return step;
  }
  return std::nullopt;
}

bool keeps_frame_pointers(const Code& code, CodePosition position) {
  constexpr std::uint64_t kReach = 4096;
  for (std::uint64_t at = position - std::min(position, kReach); at < position; ++at) {
    switch (code.abi->abi) {
      case Abi::x86_64:
        if (code.has(at, "55 48 89 e5") || code.has(at, "55 48 8b ec")) return true;
        break;
      case Abi::x86_32:
        if (code.has(at, "55 89 e5") || code.has(at, "55 8b ec")) return true;
        break;
      case Abi::arm64:
        if (code.has(at, "fd 7b ?? a9 fd 03 00 91")) return true;
        break;
      case Abi::arm32: return false;  // Each compiler and instruction set has a record of its own.
    }
  }
  return false;
}

CodePosition end_of_entry_code(Listing& listing, CodePosition entry) {
  constexpr std::uint64_t kLongestEntry = 256;
  std::uint64_t limit = listing.code().offset_of(entry) + kLongestEntry;
  CodePosition position = entry;
  bool follows_call = false;
  while (listing.code().offset_of(position) < limit) {
    const Instruction instruction = listing.at(position);
    if (follows_call && instruction.flow == Flow::padding) break;
    if (instruction.literal > position) limit = std::min(limit, *instruction.literal);
    // ARM start-up code ends by calling the C library and then abort.
    if (follows_call && instruction.flow == Flow::call && !listing.code().is_x86()) return position + instruction.size;
    follows_call = instruction.flow == Flow::call;
    position += instruction.size;
    const bool continues = instruction.flow == Flow::next || instruction.flow == Flow::padding || follows_call;
    if (!continues && !instruction.otherwise) break;
  }
  return position;
}

}  // namespace regprof::unwind
