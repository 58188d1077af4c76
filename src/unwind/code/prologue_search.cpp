#include "unwind/code/prologue_search.h"

#include "unwind/arch/architecture.h"
#include "unwind/code/path_search.h"

namespace regprof::unwind {
namespace {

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
  const auto function_start_at = architecture(code.abi->abi).landmarks.function_start_at;
  std::size_t budget = kSearchedInstructions;
  for (std::uint64_t back = 0; back <= std::min(position, std::min(reach, kPrologueReachBytes)) && budget > 0;
       back += stride) {
    const std::optional<FunctionStart> start = function_start_at(listing, position - back, position);
    if (!start || (at_call && start->position == position)) continue;
    if (std::optional<Step> step = step_from_start(listing, *start, position, at_call, budget)) return step;
  }
  return std::nullopt;
}

bool keeps_frame_pointers(const Code& code, CodePosition position) {
  constexpr std::uint64_t kReach = 4096;
  for (const CodePattern& setup : architecture(code.abi->abi).landmarks.frame_pointer_setups) {
    for (std::uint64_t at = position - std::min(position, kReach); at < position; ++at) {
      if (code.has(at, setup)) return true;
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
