// The part of FrameWalker for the frames of compiled methods.

#include "runtimes/hotspot/frame_walker.h"

namespace regprof::hotspot {

bool FrameWalker::leave_nmethod(const Frame& native, CodeBlob& blob, VmFrame& frame) {
  if (!native.is_return_address) return leave_running_nmethod(native.address, blob, frame);
  const Address pc = original_pc(*blob.nmethod, native.address, state_->sp());
  name_compiled(blob, blob.pc_desc_from(pc), frame);
  if (blob.has_pc_desc_at(pc)) return return_to(caller_by(FrameShape::complete(abi_, blob.frame_bytes)), Callee::java);
  frame.is_approximate = !blob.nmethod->is_native && !has_exact_places();
  return return_to(caller_by(shape_with_pushes(blob, pc)), Callee::java);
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
  frame.is_approximate = !nmethod.is_native && !has_exact_places();
  // On x86-64 a complete frame's sp is a multiple of 16. If it is not, the frame is gone, or a word has been pushed.
  const bool is_odd = !abi_.link_register && state_->is_aligned_as_at_entry();
  if (is_odd ? return_to_guess(caller_by(empty), Callee::java) : return_to(caller_by(complete), Callee::java))
    return true;
  if (is_truncated_) return false;
  if (return_to_guess(caller_by(shape_with_pushes(blob, pc)), Callee::java)) return true;
  if (abi_.link_register) return return_to_guess(caller_by(empty), Callee::java);
  // The intrinsics that compare and search strings keep a few words pushed all through their loops.
  constexpr std::uint32_t kMostPushed = 5 * kWord;
  for (std::uint32_t pushed = is_odd ? kWord : 2 * kWord; pushed <= kMostPushed; pushed += 2 * kWord) {
    if (return_to_guess(caller_by(FrameShape::complete(abi_, blob.frame_bytes + pushed)), Callee::java)) return true;
  }
  return false;
}

FrameShape FrameWalker::shape_with_pushes(CodeBlob& blob, Address pc) {
  if (blob.nmethod->is_native) return FrameShape::complete(abi_, blob.frame_bytes);
  return *remembered(blob.exits, pc,
                     [&] { return CodeReader(abi_, memory_, blob.code).with_pushes(blob.frame_bytes, pc); });
}

void FrameWalker::name_compiled(CodeBlob& blob, const Nmethod::PcDesc* desc, VmFrame& frame) {
  if (desc == nullptr || desc->scope == 0) return name_method(blob.nmethod->method, std::nullopt, frame);
  const auto places = places_in_scope(layout_, memory_, methods_, *blob.nmethod, desc->scope);
  frame.places.insert(frame.places.end(), places.begin(), places.end());
  frame.is_unread |= places.empty();
}

bool FrameWalker::has_exact_places() {
  if (has_exact_places_) return *has_exact_places_;
  has_exact_places_ = read_flag(layout_, memory_, "DebugNonSafepoints").value_or(false);
  if (*has_exact_places_) return true;
  diagnostics_.notice(
      "java keeps the lines and inlined calls of compiled code only at calls and loops, so the innermost ones are "
      "approximate; -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints makes them exact");
  return false;
}

}  // namespace regprof::hotspot
