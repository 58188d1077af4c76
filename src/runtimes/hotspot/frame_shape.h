#pragma once

// The VM knows the size of a frame only while that is complete, and none for most stubs. For the rest, the
// instructions around the pc tell how much of a frame there is.

#include <optional>

#include "abi/abi.h"
#include "base/os/target_memory.h"
#include "unwind/code/machine.h"

namespace regprof::hotspot {

/// Where a frame has what leads to its caller. The slots are offsets from the caller's sp.
struct FrameShape {
  /// The caller's sp is this register plus `size`.
  Register base = 0;
  std::int32_t size = 0;
  /// None while it is in the link register.
  std::optional<std::int32_t> return_slot;
  /// None while the register holds the caller's.
  std::optional<std::int32_t> frame_pointer_slot;

  /// That of a call's first instruction.
  [[nodiscard]] static FrameShape empty(const AbiInfo& abi);
  /// Of `bytes` in all, with the return address and the caller's frame pointer at its top.
  [[nodiscard]] static FrameShape complete(const AbiInfo& abi, std::uint32_t bytes);
  /// The frame pointer points to those two words.
  [[nodiscard]] static FrameShape linked(const AbiInfo& abi) { return {abi.frame_pointer, 16, -8, -16}; }

  bool operator==(const FrameShape&) const = default;
};

/// What code that is on its way into a method will hand over to it, in terms of the registers as they are now.
struct Handover {
  unwind::Symbolic return_address;
  unwind::Symbolic sender_sp;
};

/// Reads the instructions in one blob's `code`.
class CodeReader {
 public:
  CodeReader(const AbiInfo& abi, const TargetMemory& memory, Range<Address> code)
      : abi_(abi), memory_(memory), code_(code) {}

  /// None unless `pc` is in the prologue that starts at `entry` and builds a frame of `frame_bytes`.
  [[nodiscard]] std::optional<FrameShape> in_prologue(Address entry, std::uint32_t frame_bytes, Address pc) const;
  /// None unless `pc` is within a few instructions of a return.
  [[nodiscard]] std::optional<FrameShape> in_epilogue(Address pc) const;
  /// By following the code to a return, however far that is. `at_call` says that `pc` is a return address.
  [[nodiscard]] std::optional<FrameShape> by_exit(Address pc, bool at_call) const;
  /// For a complete frame below which the code has saved something, as it does around a call of a collector's barrier.
  [[nodiscard]] FrameShape with_pushes(std::uint32_t frame_bytes, Address pc) const;
  /// Whether the code before `pc` links a frame to the frame pointer.
  [[nodiscard]] bool links_frame(Address pc) const;
  /// For an adapter, by following it to its jump to the method.
  [[nodiscard]] std::optional<Handover> at_next_jump(Address pc, Register sender_sp) const;
  /// For a method's entry in the interpreter, by following it to the end of the code, where its frame is linked.
  [[nodiscard]] std::optional<Handover> at_end(Address pc, Register sender_sp) const;
  [[nodiscard]] bool follows_call(Address pc) const;

 private:
  /// The part of `wanted` that is in the code.
  [[nodiscard]] ByteBuffer copy(Range<Address>& wanted) const;

  const AbiInfo& abi_;
  const TargetMemory& memory_;
  Range<Address> code_;
};

}  // namespace regprof::hotspot
