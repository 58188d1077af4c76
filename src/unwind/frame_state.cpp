#include "unwind/frame_state.h"

#include <ranges>

#include "unwind/cfi/expression.h"

namespace regprof::unwind {
namespace {

bool names_a_slot(const Rule& rule) {
  return rule.kind == Rule::Kind::saved || rule.kind == Rule::Kind::saved_in_red_zone ||
         rule.kind == Rule::Kind::saved_at_expression;
}

}  // namespace

FrameState::FrameState(const RegisterSet& registers, const SampleMemory& memory)
    : abi_(&registers.info()),
      memory_(memory),
      pointer_mask_(abi_->pointer_mask()),
      link_register_(abi_->link_register ? bit_of(*abi_->link_register) : 0),
      known_(registers.known()),
      slots_(registers.values()) {
  walk_on(memory.stack);
}

void FrameState::walk_on(const MemoryRegion& stack) {
  stack_ = stack;
  word_offsets_ = stack.bytes.size() - std::min<std::size_t>(stack.bytes.size(), abi_->pointer_bytes - 1U);
}

void FrameState::switch_stack(std::uint64_t sp) {
  known_ = bit_of(abi_->pc);
  set(abi_->sp, sp);
  sp_is_exact_ = true;
  walk_on({{sp}, memory_.at({sp})});
}

void FrameState::return_to(std::uint64_t sp, std::uint64_t pc) {
  known_ = 0;
  set(abi_->sp, sp);
  set(abi_->pc, pc);
  sp_is_exact_ = true;
}

void FrameState::set(Register reg, std::uint64_t value) {
  slots_[reg] = value;
  known_ |= bit_of(reg);
  in_memory_ &= ~bit_of(reg);
}

std::optional<std::uint64_t> FrameState::read(std::uint64_t address, std::size_t size) {
  if (const Bytes bytes = memory_.at({address}, size); !bytes.empty()) {
    std::uint64_t value = 0;
    for (std::size_t i = size; i-- > 0;) value = value << 8 | std::to_integer<std::uint64_t>(bytes[i]);
    return value;
  }
  // Memory that was not copied may be the rest of this stack or another one, but the first pages are never a stack.
  constexpr std::uint64_t kLowestMappable = 0x10000;
  return fail(address < kLowestMappable && address < sp() ? StackEnd::bad_frame : StackEnd::truncated);
}

std::optional<std::uint64_t> FrameState::evaluate(const Step& step, const Rule& rule, std::uint64_t cfa) {
  switch (rule.kind) {
    case Rule::Kind::undefined: break;
    case Rule::Kind::saved:
    case Rule::Kind::saved_in_red_zone:
    case Rule::Kind::cfa_plus: return plus(cfa, rule.operand);
    case Rule::Kind::register_plus: {
      const std::optional<std::uint64_t> base = get(rule.source);
      return base ? std::optional(plus(*base, rule.operand)) : std::nullopt;
    }
    case Rule::Kind::saved_at_expression:
    case Rule::Kind::expression: {
      failure_ = StackEnd::bad_frame;
      const Bytes code = expression_at(step.expressions, static_cast<std::uint32_t>(rule.operand));
      return evaluate_expression(code, *this, &rule == &step.cfa ? std::nullopt : std::optional(cfa));
    }
  }
  return fail(StackEnd::bad_frame);
}

std::optional<std::uint64_t> FrameState::find_cfa(const Step& step) {
  if (sp_is_exact_ || step.cfa.kind != Rule::Kind::register_plus || step.cfa.source != abi_->sp) {
    return evaluate(step, step.cfa, 0);
  }
  // Without sp, the frame record gives the frame away: the frame pointer points at the slot of its older value.
  const Rule* record = step.rule_for(abi_->frame_pointer);
  if (record == nullptr || record->kind != Rule::Kind::saved) return fail(StackEnd::bad_frame);
  const std::optional<std::uint64_t> frame_pointer = get(abi_->frame_pointer);
  return frame_pointer ? std::optional(plus(*frame_pointer, -record->operand)) : std::nullopt;
}

bool FrameState::apply(const Step& step, bool at_call) {
  const std::optional<std::uint64_t> cfa = find_cfa(step);
  if (!cfa) return false;
  std::optional<std::uint64_t> return_address = evaluate(step, step.return_address, *cfa);
  if (return_address && names_a_slot(step.return_address)) return_address = read(*return_address);
  if (!return_address) return false;

  // Rules speak of this frame's registers, so none may change until all are evaluated.
  std::array<std::uint64_t, kMaxRegisters> values;
  std::uint64_t found = 0;
  const std::span<const Rule> rules = step.rules();
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const Rule& rule = rules[i];
    const std::optional<std::uint64_t> value =
        rule.kind == Rule::Kind::saved ? plus(*cfa, rule.operand) : evaluate(step, rule, *cfa);
    values[i] = value.value_or(0);
    if (value) found |= bit_of(rule.target);
  }

  const std::uint64_t callee_sp = sp();
  const bool moves_sp = (step.targets() & bit_of(abi_->sp)) != 0;
  slots_[abi_->sp] = *cfa;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const Rule& rule = rules[i];
    const std::uint64_t bit = bit_of(rule.target);
    // Compilers do not say that an epilogue has popped a register. Its slot is then below sp, and its value is back.
    const bool was_popped = !at_call && !moves_sp && (found & bit) != 0 && values[i] < callee_sp &&
                            names_a_slot(rule) && rule.kind != Rule::Kind::saved_in_red_zone;
    if (was_popped) continue;
    slots_[rule.target] = values[i];
    known_ = (known_ & ~bit) | (found & bit);
    in_memory_ = names_a_slot(rule) ? in_memory_ | bit : in_memory_ & ~bit;
  }
  if (!step.interrupts_caller) known_ &= ~link_register_;

  const std::optional<std::uint64_t> caller_sp = get(abi_->sp);
  if (!caller_sp) return false;
  // glibc's arm64 setjmp makes a call with its return address in a scratch register. That serves for one frame only.
  const bool calls_without_frame = at_call && step.return_address.kind == Rule::Kind::register_plus;
  if (calls_without_frame && *caller_sp == callee_sp) known_ &= ~bit_of(step.return_address.source);
  // A signal or a long jump may lead to any stack. Otherwise only a frame that has called nothing can be empty.
  const bool rises = *caller_sp > callee_sp || (*caller_sp == callee_sp && (!at_call || calls_without_frame));
  if (!rises && !moves_sp) return refuse(StackEnd::bad_frame);
  in_memory_ &= ~bit_of(abi_->sp);
  slots_[abi_->sp] = *caller_sp;
  slots_[abi_->pc] = *return_address;
  sp_is_exact_ = true;
  return true;
}

void FrameState::pass(std::span<const FixedFrame> frames, std::uint64_t return_address) {
  // Only the outermost frame that saves a register counts.
  std::uint64_t saved = 0;
  for (const FixedFrame& frame : std::views::reverse(frames)) {
    const std::uint64_t fresh = frame.step->targets() & ~saved;
    if (fresh == 0) continue;
    for (const Rule& rule : frame.step->rules()) {
      if ((fresh & bit_of(rule.target)) != 0) slots_[rule.target] = plus(frame.cfa, rule.operand);
    }
    saved |= fresh;
  }
  known_ = (known_ | saved) & ~link_register_;
  in_memory_ |= saved;
  slots_[abi_->sp] = frames.back().cfa;
  slots_[abi_->pc] = return_address;
}

bool FrameState::follow_frame_pointer() {
  const std::optional<std::uint64_t> record = get(abi_->frame_pointer);
  if (!record) return false;
  const std::uint8_t word = abi_->pointer_bytes;
  // No frame is as large as a whole default stack: such a value is data, not a stack that was cut short.
  constexpr std::uint64_t kLargestFrame = 8 << 20;
  if (*record < sp() || *record - sp() > kLargestFrame || *record % word != 0) return refuse(StackEnd::bad_frame);
  const std::optional<std::uint64_t> return_address = read(*record + word);
  if (!return_address) return false;

  known_ = bit_of(abi_->sp) | bit_of(abi_->pc) | bit_of(abi_->frame_pointer);
  in_memory_ = bit_of(abi_->frame_pointer);
  slots_[abi_->frame_pointer] = *record;
  slots_[abi_->sp] = plus(*record, 2 * word);
  slots_[abi_->pc] = *return_address;
  // arm64 lets a function put its record anywhere in its frame.
  sp_is_exact_ = abi_->abi != Abi::arm64;
  return true;
}

}  // namespace regprof::unwind
