// A frame that waits in a call is complete: an interpreted one is left by its frame pointer, and a compiled one by its
// blob's frame size. The frame at a sampled pc may be half built, and the instructions there tell how far. A caller is
// taken only if it is sound: a compiled one must have debug info at that very address, and an interpreted one a method
// and a bytecode pointer that agree. Where only a guess leads to it, its own caller must be sound too.

#include "runtimes/hotspot/frame_walker.h"

#include <algorithm>

#include "base/text/quantity.h"
#include "runtimes/hotspot/own_code.h"

namespace regprof::hotspot {
namespace {

constexpr std::uint32_t kWord = 8;
/// No frame is as large as a default thread's whole stack.
constexpr std::uint64_t kLargestFrame = 1 << 20;

template <class Map, class Make>
typename Map::mapped_type remembered(Map& map, Address pc, Make make) {
  const auto known = map.find(pc);
  return known != map.end() ? known->second : map.emplace(pc, make()).first->second;
}

}  // namespace

FrameWalker::FrameWalker(const Layout& layout, const AbiInfo& abi, const TargetMemory& memory, ScriptPlaces& places,
                         Diagnostics& diagnostics)
    : layout_(layout),
      abi_(abi),
      conventions_(InterpreterConventions::of(abi.abi, layout.jdk)),
      memory_(memory),
      places_(places),
      diagnostics_(diagnostics),
      methods_(layout_, memory, places),
      code_(layout_, memory, methods_, places),
      interpreter_name_(places.intern_name("[jvm interpreter]")) {}

void FrameWalker::begin_sample(std::uint64_t time_ns) {
  innermost_place_ = nullptr;
  methods_.begin_sample(time_ns);
  code_.begin_sample(time_ns);
  if (interpreter_ || interpreter_sought_ns_ >= time_ns) return;
  interpreter_sought_ns_ = monotonic_ns();
  interpreter_ = TemplateInterpreter::read(layout_, memory_, abi_);
  call_stub_return_ = read_pointer(memory_, layout_.statics.call_stub_return);
}

unwind::VmExit FrameWalker::leave(const unwind::WalkSoFar& walk, VmFrame& frame) {
  const Frame& native = walk.frames.back();
  state_ = &walk.state;
  is_at_call_ = native.is_return_address;
  is_truncated_ = false;
  via_ = Via::cfi;
  bool has_left = false;
  if (is_in_interpreter(native.address)) {
    frame.code_name = &interpreter_name_;
    has_left = leave_interpreter(native, frame);
  } else if (CodeBlob* blob = code_.find(native.lookup_address())) {
    const bool is_barrier = is_at_call_ && !blob->nmethod && is_return_barrier(*blob, native.address);
    frame.code_name = is_barrier ? &places_.intern_name(kReturnBarrier) : blob->label;
    if (is_barrier || blob->kind == CodeBlob::Kind::continuation) {
      has_left = leave_continuation(is_barrier, frame);
    } else {
      has_left = blob->nmethod ? leave_nmethod(native, *blob, frame) : leave_stub(native, *blob);
    }
  }
  if (innermost_place_ == nullptr && !frame.places.empty() && frame.places.front()->line != 0) {
    innermost_place_ = frame.places.front();
    is_in_native_code_ = !has_code(walk.frames.front().address);
  }
  // Without this, its caller would seem to call its callee.
  if (frame.is_unread && frame.places.empty()) frame.places.push_back(&places_.intern({kOwnCode.runtime, "[unread]"}));
  if (has_left) return via_;
  // That it has no caller may mean that it is not what it seems. One that waits in a call has been found sound.
  if (!native.is_return_address && !is_truncated_) frame.places.clear();
  return is_truncated_ ? StackEnd::truncated : StackEnd::bad_frame;
}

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

bool FrameWalker::leave_nmethod(const Frame& native, CodeBlob& blob, VmFrame& frame) {
  if (!native.is_return_address) return leave_running_nmethod(native.address, blob, frame);
  const Address pc = original_pc(*blob.nmethod, native.address, state_->sp());
  name_compiled(blob, blob.pc_desc_from(pc), frame);
  return return_to(
      caller_by(blob.has_pc_desc_at(pc) ? FrameShape::complete(abi_, blob.frame_bytes) : shape_with_pushes(blob, pc)),
      Callee::java);
}

bool FrameWalker::leave_running_nmethod(Address pc, CodeBlob& blob, VmFrame& frame) {
  const Nmethod& nmethod = *blob.nmethod;
  const FrameShape empty = FrameShape::empty(abi_);
  const FrameShape complete = FrameShape::complete(abi_, blob.frame_bytes);
  // A call of interpreted code goes through a few instructions at the end of its own method.
  if (pc >= nmethod.stubs && return_to_guess(caller_by(empty), Callee::java)) return true;
  const auto partial = remembered(blob.shapes, pc, [&]() -> std::optional<FrameShape> {
    // The check of an inline cache comes before the entry, and a method handle's intrinsic only jumps on.
    if ((pc < nmethod.entry && !nmethod.is_osr) || blob.frame_bytes < 2 * kWord) return empty;
    const CodeReader reader(abi_, memory_, blob.code);
    const std::optional<FrameShape> shape = reader.in_prologue(nmethod.entry, blob.frame_bytes, pc);
    return shape ? shape : reader.in_epilogue(pc);
  });
  if (partial && partial != complete) {
    const bool is_entering = pc < blob.frame_complete && !nmethod.is_osr;
    name_method(nmethod.method, is_entering ? std::optional(0U) : std::nullopt, frame);
    return return_to(caller_by(*partial), Callee::java);
  }

  // A PcDesc describes the instructions that lead up to it.
  name_compiled(blob, blob.pc_desc_from(pc + 1), frame);
  warn_of_approximate_places();
  // On x86-64 a complete frame's sp is a multiple of 16. If it is not, the frame is gone, or a word has been pushed.
  const bool is_odd = !abi_.link_register && state_->is_aligned_as_at_entry();
  if (is_odd ? return_to_guess(caller_by(empty), Callee::java) : return_to(caller_by(complete), Callee::java))
    return true;
  return !is_truncated_ && (return_to_guess(caller_by(shape_with_pushes(blob, pc)), Callee::java) ||
                            (abi_.link_register && return_to_guess(caller_by(empty), Callee::java)));
}

FrameShape FrameWalker::shape_with_pushes(CodeBlob& blob, Address pc) {
  if (blob.nmethod->is_native) return FrameShape::complete(abi_, blob.frame_bytes);
  return *remembered(blob.exits, pc,
                     [&] { return CodeReader(abi_, memory_, blob.code).with_pushes(blob.frame_bytes, pc); });
}

bool FrameWalker::leave_stub(const Frame& native, CodeBlob& blob) {
  const Address pc = native.address;
  const CodeReader reader(abi_, memory_, blob.code);
  if (blob.kind == CodeBlob::Kind::dispatch) return return_to(caller_by(FrameShape::empty(abi_)), Callee::java);
  if (blob.kind == CodeBlob::Kind::adapter) {
    if (is_at_call_) return leave_by_top_of_stack(conventions_.sender_sp);
    return leave_by_handover(
        remembered(blob.handovers, pc, [&] { return reader.at_next_jump(pc, conventions_.sender_sp); }));
  }
  if (is_at_call_ && pc == call_stub_return_) return return_to(caller_by(FrameShape::linked(abi_)), Callee::stub);
  const bool has_size = is_at_call_ && blob.frame_bytes >= 2 * kWord;
  if (has_size && return_to(caller_by(FrameShape::complete(abi_, blob.frame_bytes)), Callee::stub)) return true;
  const auto shape = remembered(blob.exits, pc, [&] { return reader.by_exit(pc, is_at_call_); });
  return (shape && return_to(caller_by(*shape), Callee::stub)) || (!is_truncated_ && leave_stub_by_guess(pc, blob));
}

bool FrameWalker::leave_stub_by_guess(Address pc, CodeBlob& blob) {
  const auto guess = [&](const FrameShape& shape) { return return_to_guess(caller_by(shape), Callee::stub); };
  if (blob.frame_bytes >= 2 * kWord && guess(FrameShape::complete(abi_, blob.frame_bytes))) return true;
  // In a stub without a frame, the frame pointer can be that of any outer frame.
  if (remembered(blob.links_frame, pc, [&] { return CodeReader(abi_, memory_, blob.code).links_frame(pc); })) {
    const std::optional<std::uint64_t> frame_pointer = state_->get(abi_.frame_pointer);
    // The stub of an nmethod's entry barrier pushes a word before it links its frame.
    const FrameShape linked_below_word{abi_.frame_pointer, 24, -8, -24};
    const bool is_own = frame_pointer && method_of_frame(*frame_pointer) == nullptr;
    if (is_own && (guess(FrameShape::linked(abi_)) || guess(linked_below_word))) return true;
  }
  // A call of the VM may have moved sp by a word, to align it.
  return guess(FrameShape::empty(abi_)) || (is_at_call_ && !abi_.link_register && guess({abi_.sp, 16, -8}));
}

void FrameWalker::name_method(Address method, std::optional<std::uint32_t> bci, VmFrame& frame) {
  const ScriptPlace* place = methods_.place(method, bci, false);
  frame.is_unread |= place == nullptr;
  if (place != nullptr) frame.places.push_back(place);
}

void FrameWalker::name_compiled(CodeBlob& blob, const Nmethod::PcDesc* desc, VmFrame& frame) {
  if (desc == nullptr || desc->scope == 0) return name_method(blob.nmethod->method, std::nullopt, frame);
  const auto places = places_in_scope(layout_, memory_, methods_, *blob.nmethod, desc->scope);
  frame.places.insert(frame.places.end(), places.begin(), places.end());
  frame.is_unread |= places.empty();
}

void FrameWalker::warn_of_approximate_places() {
  if (std::exchange(has_checked_debug_info_, true) || read_flag(layout_, memory_, "DebugNonSafepoints") != false)
    return;
  diagnostics_.notice(
      "java keeps the lines and inlined calls of compiled code only at calls and loops, so the innermost ones are "
      "approximate; -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints makes them exact");
}

std::optional<FrameWalker::Caller> FrameWalker::caller_by(const FrameShape& shape) {
  const std::optional<std::uint64_t> base = value_of(shape.base);
  const std::uint64_t sp = base.value_or(0) + static_cast<std::uint64_t>(shape.size);
  if (!base || sp - state_->sp() > kLargestFrame) return std::nullopt;
  const auto slot = [&](std::int32_t offset) { return stack_word(sp + static_cast<std::uint64_t>(offset)); };
  const auto pc = shape.return_slot ? slot(*shape.return_slot) : state_->get(*abi_.link_register);
  if (!pc) return std::nullopt;
  return Caller{code_address(*pc), sp,
                shape.frame_pointer_slot ? slot(*shape.frame_pointer_slot) : state_->get(abi_.frame_pointer)};
}

bool FrameWalker::return_to(const std::optional<Caller>& caller, Callee callee) {
  // Only a frame that has called nothing can be empty.
  if (!caller || (caller->sp == state_->sp() && is_at_call_) || !is_sound(*caller, callee)) return false;
  state_->return_to(caller->sp, caller->pc.value);
  if (caller->frame_pointer) state_->set(abi_.frame_pointer, *caller->frame_pointer);
  return true;
}

bool FrameWalker::return_to_guess(const std::optional<Caller>& caller, Callee callee) {
  if (!caller || !has_code(caller->pc)) return false;
  if (const CodeBlob* blob = is_in_interpreter(caller->pc) ? nullptr : code_.find(caller->pc - 1);
      blob != nullptr && blob->nmethod) {
    const std::uint64_t sp = caller->sp + blob->frame_bytes;
    const std::optional<std::uint64_t> pc = state_->read(sp - kWord);
    if (!pc || !is_sound({code_address(*pc), sp, state_->read(sp - 2 * kWord)}, Callee::java)) return false;
  }
  if (!return_to(caller, callee)) return false;
  via_ = Via::prologue;
  return true;
}

bool FrameWalker::is_sound(const Caller& caller, Callee callee) {
  // The walk checks that native code has a call there.
  if (!has_code(caller.pc)) return callee == Callee::stub;
  const bool has_frame_pointer = caller.frame_pointer && *caller.frame_pointer - caller.sp < kLargestFrame;
  if (caller.pc == call_stub_return_) return has_frame_pointer;
  if (is_in_interpreter(caller.pc)) {
    const bool is_frameless = callee == Callee::stub && interpreter_->transit_at(caller.pc - 1) != nullptr;
    if (is_frameless || !has_frame_pointer) return is_frameless;
    // The walk will find out if the copy of the stack ends in this frame.
    return method_of_frame(*caller.frame_pointer) != nullptr || methods_.is_in_doubt() ||
           !state_->read(*caller.frame_pointer);
  }
  CodeBlob* blob = code_.find(caller.pc - 1);
  if (blob == nullptr) return false;
  if (!blob->nmethod) return follows_call(*blob, caller.pc) || is_return_barrier(*blob, caller.pc);
  if (blob->has_pc_desc_at(original_pc(*blob->nmethod, caller.pc, caller.sp))) return true;
  // The VM keeps no debug info for a call that cannot reach a safepoint.
  return (callee == Callee::stub || blob->nmethod->is_native) && follows_call(*blob, caller.pc);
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

bool FrameWalker::is_return_barrier(CodeBlob& blob, Address pc) {
  return layout_.has_continuations() && blob.label->starts_with("[jvm StubRoutines") && !follows_call(blob, pc);
}

bool FrameWalker::follows_call(CodeBlob& blob, Address pc) {
  return remembered(blob.follows_call, pc, [&] { return CodeReader(abi_, memory_, blob.code).follows_call(pc); });
}

Address FrameWalker::original_pc(const Nmethod& nmethod, Address pc, std::uint64_t sp) {
  if (nmethod.is_native || std::ranges::count(nmethod.deopt_handlers, pc) == 0) return pc;
  return code_address(stack_word(sp + nmethod.original_pc_offset).value_or(0));
}

std::optional<std::uint64_t> FrameWalker::stack_word(std::uint64_t address) {
  const std::optional<std::uint64_t> word = state_->read(address);
  is_truncated_ |= !word && address >= state_->sp();
  return word;
}

std::optional<std::uint64_t> FrameWalker::value_of(Register reg) {
  const std::optional<std::uint64_t> value = state_->get(reg);
  is_truncated_ |= !value && state_->failure() == StackEnd::truncated;
  return value;
}

}  // namespace regprof::hotspot
