// The part of FrameWalker for the frames of the VM's stubs, of which its tables say least.

#include "runtimes/hotspot/frame_walker.h"

namespace regprof::hotspot {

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

}  // namespace regprof::hotspot
