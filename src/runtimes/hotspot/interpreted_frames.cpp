// The part of FrameWalker for interpreted frames, and the code on the way into and out of them.

#include <algorithm>

#include "runtimes/hotspot/frame_walker.h"

namespace regprof::hotspot {

bool FrameWalker::leave_interpreter(const Frame& native, VmFrame& frame) {
  if (const TemplateInterpreter::Transit* transit = interpreter_->transit_at(native.lookup_address())) {
    // The register is kept until the frame is linked, but not through a call.
    if (transit->is_entry && !native.is_return_address)
      name_method({state_->get(conventions_.method).value_or(0)}, 0, frame);
    return leave_transit(native, *transit);
  }

  const std::optional<std::uint64_t> frame_pointer = value_of(abi_.frame_pointer);
  if (!frame_pointer || *frame_pointer - state_->sp() > kLargestFrame) return false;
  const auto slot = [&](std::uint64_t number) { return *frame_pointer - number * kWord; };
  const auto slot_or_register = [&](std::uint64_t number, Register reg) {
    return slot(number) >= state_->sp() ? stack_word(slot(number)) : state_->get(reg);
  };
  const bool is_filling = !native.is_return_address && interpreter_->is_filling_frame(native.address);
  const Address address{slot_or_register(InterpreterConventions::kMethodSlot, conventions_.method).value_or(0)};
  const Method* method = methods_.find(address);
  std::optional<std::uint32_t> bci = is_filling ? std::optional(0U) : std::nullopt;
  // The slot is written only before a call. Until then the register is ahead of it.
  for (const auto pointer :
       {slot_or_register(conventions_.bytecode_slot, conventions_.bytecode), state_->get(conventions_.bytecode)}) {
    if (method != nullptr && method->bytecodes.contains({pointer.value_or(0)})) {
      bci = static_cast<std::uint32_t>(Address{*pointer} - method->bytecodes.start);
    }
  }
  frame.is_unread = method == nullptr || (!bci && method->bytecodes.size() != 0);
  if (!frame.is_unread) name_method(address, bci, frame);

  std::optional<Caller> caller = caller_by(FrameShape::linked(abi_));
  if (!caller) return false;
  // An adapter has put a compiled caller's arguments below that caller's own sp.
  const std::uint64_t linked_sp = caller->sp;
  const auto with_sp = [&](std::optional<std::uint64_t> sp) {
    caller->sp = std::max(sp.value_or(0), linked_sp);
    return caller;
  };
  // arm64 makes room for the whole frame at once, so only the pc tells that the slot is not yet written.
  if (is_filling && abi_.link_register && return_to(with_sp(state_->get(conventions_.sender_sp)), Callee::java))
    return true;
  return return_to(with_sp(slot_or_register(InterpreterConventions::kSenderSpSlot, conventions_.sender_sp)),
                   Callee::java);
}

bool FrameWalker::leave_transit(const Frame& native, const TemplateInterpreter::Transit& transit) {
  using unwind::Symbolic;
  if (is_at_call_) return leave_by_top_of_stack(transit.sender_sp);
  if (transit.is_entry) {
    const auto handover = remembered(entry_handovers_, native.address, [&] {
      return CodeReader(abi_, memory_, transit.code).at_end(native.address, transit.sender_sp);
    });
    return leave_by_handover(handover) || leave_by_top_of_stack(transit.sender_sp);
  }
  const bool is_yet_to_pop = !abi_.link_register && native.address == transit.code.start;
  const Symbolic return_address =
      is_yet_to_pop ? Symbolic{Symbolic::Kind::loaded, abi_.sp} : Symbolic::initial(transit.return_address);
  return leave_by_handover(Handover{return_address, Symbolic::initial(transit.sender_sp)});
}

bool FrameWalker::leave_by_handover(const std::optional<Handover>& handover) {
  const auto evaluate = [&](unwind::Symbolic value) -> std::optional<std::uint64_t> {
    const bool is_loaded = value.kind == unwind::Symbolic::Kind::loaded;
    const bool has_base = (is_loaded || value.kind == unwind::Symbolic::Kind::sum) && value.base < abi_.pc;
    const std::optional<std::uint64_t> base = has_base ? state_->get(value.base) : std::nullopt;
    if (!base) return std::nullopt;
    const std::uint64_t sum = *base + static_cast<std::uint64_t>(value.offset);
    return is_loaded ? state_->read(sum) : sum;
  };
  const std::optional<std::uint64_t> pc = handover ? evaluate(handover->return_address) : std::nullopt;
  const std::optional<std::uint64_t> sp = handover ? evaluate(handover->sender_sp) : std::nullopt;
  if (!pc || !sp || *sp - state_->sp() > kLargestFrame) return false;
  return return_to(Caller{code_address(*pc), *sp, state_->get(abi_.frame_pointer)}, Callee::java);
}

/// For frameless code that has called the VM or a stub, as the interpreter's Math.pow does. A word or two can lie on
/// its return address.
bool FrameWalker::leave_by_top_of_stack(Register sender_sp) {
  const std::uint64_t sp = state_->sp();
  const std::optional<std::uint64_t> held_sp = state_->get(sender_sp);
  if (!held_sp || *held_sp - sp > kLargestFrame) return false;
  const auto returns_to = [&](std::optional<std::uint64_t> word, std::uint64_t caller_sp) {
    return word &&
           return_to_guess(Caller{code_address(*word), caller_sp, state_->get(abi_.frame_pointer)}, Callee::java);
  };
  if (abi_.link_register) return returns_to(state_->get(*abi_.link_register), *held_sp);
  for (std::uint64_t slot = sp; slot < *held_sp && slot <= sp + 2 * std::uint64_t{kWord}; slot += kWord) {
    if (returns_to(state_->read(slot), *held_sp)) return true;
  }
  // An adapter that has the VM patch its caller keeps its own sp in that register.
  return is_at_call_ && returns_to(state_->read(*held_sp), *held_sp + kWord);
}

const Method* FrameWalker::method_of_frame(std::uint64_t frame_pointer) {
  const auto slot = [&](std::uint64_t number) {
    return Address{state_->read(frame_pointer - number * kWord).value_or(0)};
  };
  const Address address = slot(InterpreterConventions::kMethodSlot);
  const Method* method = address.value != 0 ? methods_.find(address) : nullptr;
  const bool is_native = method != nullptr && method->bytecodes.size() == 0;
  return is_native || (method != nullptr && method->bytecodes.contains(slot(conventions_.bytecode_slot))) ? method
                                                                                                          : nullptr;
}

}  // namespace regprof::hotspot
