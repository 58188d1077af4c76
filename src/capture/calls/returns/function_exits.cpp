#include "capture/calls/returns/function_exits.h"

#include <algorithm>
#include <set>

#include "elf/disassembler.h"
#include "runtimes/runtime.h"
#include "unwind/arch/architecture.h"
#include "unwind/code/symbol_at.h"

namespace regprof {
namespace {

/// A probe in a function that is tail-called slows its other callers too.
constexpr std::size_t kMostFollowedRanges = 16;
constexpr std::uint64_t kMostSweptBytes = 4 << 20;

/// Where the opcode is, if the x86 instruction at `offset` jumps through a register or memory.
std::optional<std::uint64_t> x86_indirect_jump(const unwind::Code& code, std::uint64_t offset) {
  constexpr std::uint8_t kNotrack = 0x3e;
  constexpr std::uint8_t kBnd = 0xf2;
  if (code.u8(offset) == kNotrack || code.u8(offset) == kBnd) ++offset;
  if (code.abi->abi == Abi::x86_64 && (code.u8(offset) & 0xf0) == 0x40) ++offset;
  return code.u8(offset) == 0xff && (code.u8(offset + 1) & 0x38) == 0x20 ? std::optional(offset) : std::nullopt;
}

}  // namespace

struct ExitFinder::Sweep {
  FileOffset entry;
  bool follows_tail_calls = true;
  /// Those from `swept` on are still to be read.
  std::vector<Range<FileOffset>> ranges;
  std::size_t swept = 0;
  std::set<FileOffset> instructions;
  std::set<FileOffset> jump_targets;
  FunctionExits exits;

  [[nodiscard]] bool covers(FileOffset offset) const {
    return std::ranges::any_of(ranges, [&](Range<FileOffset> range) { return range.contains(offset); });
  }
};

ExitFinder::ExitFinder(const Module& module)
    : module_(module),
      tables_(unwind::UnwindTables::of(module, unwind_rules())),
      listing_({&abi_info(module.elf()->abi().value()), module.elf()->bytes()}) {}

const std::optional<FunctionExits>& ExitFinder::exits_of(FileOffset entry) {
  const auto [known, is_new] = exits_.try_emplace(entry);
  if (!is_new) return known->second;
  std::optional<Sweep> sweep = sweep_from(entry, true);
  if (!sweep) sweep = sweep_from(entry, false);
  if (!sweep) return known->second;
  for (std::vector<FileOffset>* list : {&sweep->exits.returns, &sweep->exits.restarts, &sweep->exits.jumps}) {
    // Ranges can overlap in hand-written code.
    std::ranges::sort(*list);
    list->erase(std::ranges::unique(*list).begin(), list->end());
  }
  return known->second = std::move(sweep->exits);
}

bool ExitFinder::has_no_frame_at(FileOffset offset) {
  const Symbol* symbol = unwind::symbol_at(&module_, offset);
  const bool starts_symbol = symbol != nullptr && module_.elf()->offset_of(symbol->range.start) == offset;
  return (starts_symbol && symbol->is_plt_stub) || table_has_no_frame_at(offset).value_or(starts_symbol);
}

bool ExitFinder::follows_call(FileOffset offset, bool is_thumb) const {
  const unwind::Landmarks& landmarks = unwind::architecture(listing_.abi().abi).landmarks;
  return landmarks.follows_call(listing_.code(), offset.value + (is_thumb ? 1 : 0));
}

bool ExitFinder::may_be_jumped_to(FileOffset offset) {
  const std::optional<Range<FileOffset>> range = range_around(offset - 1);
  const std::optional<Sweep> sweep = range ? sweep_from(range->start, false) : std::nullopt;
  return !sweep || sweep->jump_targets.contains(offset);
}

std::optional<Range<FileOffset>> ExitFinder::range_around(FileOffset offset) {
  const Symbol* symbol = unwind::symbol_at(&module_, offset);
  if (const auto start = symbol != nullptr ? module_.elf()->offset_of(symbol->range.start) : std::nullopt;
      start && symbol->has_size) {
    return Range{*start, *start + symbol->range.size()};
  }
  return tables_ ? tables_->function_range(offset) : std::nullopt;
}

std::optional<bool> ExitFinder::table_has_no_frame_at(FileOffset offset) {
  const std::optional<ElfAddress> address = module_.elf()->address_of(offset);
  const auto match = tables_ && address ? tables_->find(*address, steps_) : std::nullopt;
  if (!match) return std::nullopt;
  const unwind::Rule at_entry = unwind::entry_step(listing_.abi()).cfa;
  const unwind::Rule& cfa = match->step->cfa;
  return cfa.kind == at_entry.kind && cfa.source == at_entry.source && cfa.operand == at_entry.operand;
}

/// Many functions share these, and where they lead cannot be read from the file.
bool ExitFinder::is_stub(FileOffset offset) const {
  const Symbol* symbol = unwind::symbol_at(&module_, offset);
  return symbol != nullptr && (symbol->is_plt_stub || symbol->name.starts_with("__x86_indirect_thunk") ||
                               symbol->name.starts_with("__llvm_retpoline"));
}

unwind::Instruction ExitFinder::instruction_at(FileOffset offset) {
  const unwind::Code& code = listing_.code();
  if (offset.value >= code.image.size()) return {};
  const unwind::Instruction instruction = listing_.at(offset.value);
  // Capstone lacks many vector instructions, and gets the length of some that have an EVEX prefix wrong.
  const bool is_evex = code.abi->abi == Abi::x86_64 && code.u8(offset.value) == 0x62;
  if (!code.is_x86() || (instruction.size != 0 && !is_evex)) return instruction;
  const std::size_t size = x86_vector_instruction_length(code.image.subspan(offset.value));
  return {.size = static_cast<std::uint8_t>(size > 1 ? size : 0), .flow = unwind::Flow::next};
}

std::optional<ExitFinder::Sweep> ExitFinder::sweep_from(FileOffset entry, bool follows_tail_calls) {
  const std::optional<Range<FileOffset>> first = range_around(entry);
  // arm32 has data among its code, and returns by instructions that also drop the frame.
  if (!first || listing_.abi().abi == Abi::arm32) return std::nullopt;
  Sweep sweep{.entry = entry, .follows_tail_calls = follows_tail_calls, .ranges = {*first}};
  // A switch can be the only way to the cold part.
  const Symbol* symbol = unwind::symbol_at(&module_, entry);
  for (const Symbol* cold : symbol != nullptr ? module_.symbols().named(std::string(symbol->name) + ".cold")
                                              : std::vector<const Symbol*>{}) {
    const std::optional<FileOffset> start = module_.elf()->offset_of(cold->range.start);
    if (const auto range = start ? range_around(*start) : std::nullopt) sweep.ranges.push_back(*range);
  }
  for (std::uint64_t bytes = 0; sweep.swept < sweep.ranges.size();) {
    const Range<FileOffset> range = sweep.ranges[sweep.swept++];
    bytes += range.size();
    if (sweep.swept > kMostFollowedRanges || bytes > kMostSweptBytes || !sweep_range(range, sweep)) return std::nullopt;
  }
  const auto starts_instruction = [&](FileOffset target) {
    // glibc jumps over a lock prefix while a process has one thread.
    const bool skips_lock = listing_.code().is_x86() && listing_.code().u8(target.value - 1) == 0xf0;
    return sweep.instructions.contains(target) || (skips_lock && sweep.instructions.contains(target - 1));
  };
  if (!starts_instruction(entry) || !std::ranges::all_of(sweep.jump_targets, starts_instruction)) return std::nullopt;
  return sweep;
}

bool ExitFinder::sweep_range(Range<FileOffset> range, Sweep& sweep) {
  using unwind::Flow;
  const unwind::Code& code = listing_.code();
  // Some compilers' unwind tables do not describe epilogues.
  bool has_dropped_frame = false;
  Flow last = Flow::stops;
  FileOffset at = range.start;
  while (at < range.end) {
    const unwind::Instruction instruction = instruction_at(at);
    if (instruction.size == 0) return false;
    sweep.instructions.insert(at);
    const Flow flow = instruction.flow;
    const bool is_indirect = flow == Flow::computed || flow == Flow::tail_call ||
                             (code.is_x86() && x86_indirect_jump(code, at.value).has_value());
    if (flow == Flow::returns) {
      sweep.exits.returns.push_back(at);
    } else if (is_indirect) {
      const bool may_leave = flow == Flow::tail_call || has_dropped_frame || table_has_no_frame_at(at).value_or(true);
      if (may_leave && !is_switch(at, instruction, range)) sweep.exits.jumps.push_back(at);
    } else if (flow == Flow::jump && instruction.target) {
      note_direct_jump(at, {*instruction.target}, sweep);
    }
    if (instruction.move.target == code.abi->sp) has_dropped_frame = instruction.move.offset > 0;
    if (flow != Flow::next && flow != Flow::padding) has_dropped_frame = false;
    if (flow != Flow::padding) last = instruction.otherwise ? Flow::next : flow;
    at = at + instruction.size;
  }
  // Hand-written code runs on into the next symbol. A system call that ends a thread does not.
  if (const auto next = last == Flow::next && !sweep.covers(at) ? range_around(at) : std::nullopt)
    sweep.ranges.push_back(*next);
  return at == range.end;
}

void ExitFinder::note_direct_jump(FileOffset at, FileOffset target, Sweep& sweep) {
  if (target == sweep.entry) return sweep.exits.restarts.push_back(at);
  // A compiler sends cases that cannot happen to the function's end.
  if (target == sweep.ranges[sweep.swept - 1].end && !has_no_frame_at(target)) return;
  if (!sweep.covers(target)) {
    const std::optional<Range<FileOffset>> range = is_stub(target) ? std::nullopt : range_around(target);
    if (!range || (!sweep.follows_tail_calls && range->start == target && has_no_frame_at(target)))
      return sweep.exits.jumps.push_back(at);
    sweep.ranges.push_back(*range);
  }
  sweep.jump_targets.insert(target);
}

/// A function without a frame can have a switch, whose jump would otherwise pass for a tail call.
bool ExitFinder::is_switch(FileOffset at, const unwind::Instruction& jump, Range<FileOffset> range) const {
  if (jump.flow == unwind::Flow::computed || jump.flow == unwind::Flow::tail_call) return false;
  if (jump.through != unwind::kNoRegister) return true;
  // jmp *TABLE(,INDEX,SCALE) is a switch if the table's first entry lies in the function.
  const unwind::Code& code = listing_.code();
  const std::uint64_t opcode = x86_indirect_jump(code, at.value).value_or(0);
  if (code.u8(opcode + 1) != 0x24 || (code.u8(opcode + 2) & 7) != 5) return false;
  const ElfFile& elf = *module_.elf();
  const std::optional<FileOffset> table = elf.offset_of({code.u32(opcode + 3)});
  const std::optional<FileOffset> first_case = table ? elf.offset_of({code.u32(table->value)}) : std::nullopt;
  return first_case && range.contains(*first_case) && *first_case != range.start;
}

}  // namespace regprof
