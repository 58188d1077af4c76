// The part of FrameWalker that reads a virtual thread's frames out of the BPF capture's copies of its chunks. They lie
// there as they did on the stack, but an interpreted frame's pointers into the stack have become offsets in words.

#include "base/bounds.h"
#include "runtimes/hotspot/bpf_record.h"
#include "runtimes/hotspot/continuations.h"
#include "runtimes/hotspot/frame_walker.h"

namespace regprof::hotspot {

bool FrameWalker::leave_continuation(bool is_return_barrier, VmFrame& frame) {
  constexpr std::string_view kFirstMethod = "jdk.internal.vm.Continuation.enter";
  const Words record = state_->memory().record(HOTSPOT_TAG);
  is_truncated_ = true;
  if (record.size() < HOTSPOT_RECORD_WORDS || record[HOTSPOT_ENTRY] < state_->sp()) return false;
  if (enter_special_.value == 0) enter_special_ = find_enter_special(layout_, memory_);
  const CodeBlob* entry = code_.find(enter_special_);
  if (entry == nullptr || !entry->nmethod) return false;

  // Elsewhere in these stubs the frames are on their way from the chunks to the stack, which is the carrier's work.
  if (is_return_barrier) {
    bool is_read = true;
    for (std::size_t word = HOTSPOT_FIRST_CHUNK; is_read && word < HOTSPOT_RECORD_WORDS; word += 2) {
      is_read = name_frozen_frames(record[word], record[word + 1], frame);
    }
    // While the VM freezes a thread, the frames that are still on the stack are already in the chunk too.
    const bool is_freezing = is_in_native_code_ && !frame.places.empty() && frame.places.front() == innermost_place_;
    if (!is_read || is_freezing || frame.places.empty() || frame.places.back()->function != kFirstMethod) {
      frame.places.clear();
      return false;
    }
  }
  is_truncated_ = false;
  name_method(entry->nmethod->method, std::nullopt, frame);
  const std::uint64_t bytes = record[HOTSPOT_ENTRY] - state_->sp() + entry->frame_bytes;
  return bytes <= INT32_MAX &&
         return_to(caller_by(FrameShape::complete(abi_, static_cast<std::uint32_t>(bytes))), Callee::java);
}

bool FrameWalker::name_frozen_frames(std::uint64_t top, std::uint64_t bottom, VmFrame& frame) {
  constexpr std::uint64_t kLinkBytes = 16;
  const auto word_at = [&](std::uint64_t address) { return state_->read(address).value_or(0); };
  // A compiled caller of an interpreted frame has its own sp above that frame's link.
  std::uint64_t own_sp = top;
  for (std::uint64_t sp = top; sp + kLinkBytes < bottom;) {
    const Address pc = code_address(word_at(sp - 8));
    std::uint64_t caller_sp = 0;
    if (is_in_interpreter(pc)) {
      const std::uint64_t frame_pointer = sp - kLinkBytes + 8 * word_at(sp - kLinkBytes);
      const auto slot = [&](std::uint64_t number) { return word_at(frame_pointer - 8 * number); };
      const Method* method = method_of_frame(frame_pointer);
      if (method == nullptr) return false;
      name_method({slot(InterpreterConventions::kMethodSlot)},
                  static_cast<std::uint32_t>(slot(conventions_.bytecode_slot) - method->bytecodes.start.value), frame);
      // The outermost frame's locals end the chunk.
      if (frame_pointer + 8 * slot(conventions_.bytecode_slot - 1) + 8 >= bottom) return true;
      caller_sp = frame_pointer + kLinkBytes;
      own_sp = frame_pointer + 8 * slot(InterpreterConventions::kSenderSpSlot);
    } else {
      CodeBlob* blob = code_.find(pc - 1);
      const Address call = blob != nullptr && blob->nmethod ? original_pc(*blob->nmethod, pc, own_sp) : Address{};
      if (call.value == 0 || !blob->has_pc_desc_at(call)) return false;
      name_compiled(*blob, blob->pc_desc_from(call), frame);
      caller_sp = own_sp += blob->frame_bytes;
    }
    if (frame.is_unread || caller_sp <= sp || frame.places.size() > limits::kFramesPerStack) return false;
    sp = caller_sp;
  }
  return true;
}

}  // namespace regprof::hotspot
