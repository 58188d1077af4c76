// A frame that waits in a call is complete: an interpreted one is left by its frame pointer, and a compiled one by its
// blob's frame size. The frame at a sampled pc may be half built, and the instructions there tell how far. A caller is
// taken only if it is sound: a compiled one must have debug info at that very address, and an interpreted one a method
// and a bytecode pointer that agree. Where only a guess leads to it, its own caller must be sound too.

#include "runtimes/hotspot/frame_walker.h"

#include <algorithm>

#include "base/text/quantity.h"
#include "runtimes/hotspot/own_code.h"

namespace regprof::hotspot {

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
  if (code_.is_in_doubt()) return StackEnd::torn_script;
  // That it has no caller may mean that it is not what it seems. One that waits in a call has been found sound.
  if (!native.is_return_address && !is_truncated_) frame.places.clear();
  return is_truncated_ ? StackEnd::truncated : StackEnd::bad_frame;
}

void FrameWalker::name_method(Address method, std::optional<std::uint32_t> bci, VmFrame& frame) {
  const ScriptPlace* place = methods_.place(method, bci, false);
  frame.is_unread |= place == nullptr;
  if (place != nullptr) frame.places.push_back(place);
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
    if (!pc || !is_sound({code_address(*pc), sp, state_->read(sp - std::uint64_t{2} * kWord)}, Callee::java))
      return false;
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

bool FrameWalker::is_return_barrier(CodeBlob& blob, Address pc) {
  // Before JDK 21 it has no blob of its own.
  const bool may_hold_it =
      blob.kind == CodeBlob::Kind::continuation ||
      (layout_.has_continuations() && blob.label->starts_with("[jvm StubRoutines (1)") && pc != call_stub_return_);
  return may_hold_it && !follows_call(blob, pc);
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
