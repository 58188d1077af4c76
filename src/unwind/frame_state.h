#pragma once

#include <array>
#include <optional>

#include "abi/register_set.h"
#include "model/sample_memory.h"
#include "unwind/step.h"

namespace regprof::unwind {

/// A step that a walk has taken without telling its FrameState, for it only moved sp up and saved registers.
struct FixedFrame {
  const Step* step;
  std::uint64_t cfa;
};

/// The registers of the frame that a walk has reached, over the sample's copy of memory.
///
/// A saved register is remembered by the address of its slot and read only if a later step needs it, which few do.
class FrameState {
 public:
  FrameState(const RegisterSet& registers, const SampleMemory& memory);

  [[nodiscard]] const AbiInfo& abi() const { return *abi_; }
  [[nodiscard]] const SampleMemory& memory() const { return memory_; }
  [[nodiscard]] std::uint64_t sp() const { return slots_[abi_->sp]; }
  /// False if sp is only a lower bound.
  [[nodiscard]] bool sp_is_exact() const { return sp_is_exact_; }
  /// What the last step found, as it was stored: with a Thumb bit or pointer-authentication bits.
  [[nodiscard]] std::uint64_t pc() const { return slots_[abi_->pc]; }
  /// On x86, sp is a multiple of 16 at a call. That tells a function's entry from its body, and from a return.
  [[nodiscard]] bool is_aligned_as_at_entry() const {
    return abi_->link_register || (sp() + abi_->pointer_bytes) % 16 == 0;
  }
  /// Why the last step or read failed.
  [[nodiscard]] StackEnd failure() const { return failure_; }

  [[nodiscard]] std::optional<std::uint64_t> get(Register reg) {
    if ((known_ & bit_of(reg)) == 0) return fail(StackEnd::bad_frame);
    if ((in_memory_ & bit_of(reg)) != 0) return read(slots_[reg]);
    return slots_[reg];
  }

  /// A pointer-sized word from the stack that the walk is on. It avoids std::optional, which GCC passes through memory.
  [[nodiscard]] bool read_word(std::uint64_t address, std::uint64_t& word) const {
    const std::uint64_t offset = address - stack_.start.value;
    if (offset >= word_offsets_) return false;
    const std::byte* at = stack_.bytes.data() + offset;
    word = abi_->pointer_bytes == 8 ? load<std::uint64_t>(at, std::endian::little)
                                    : load<std::uint32_t>(at, std::endian::little);
    return true;
  }
  /// A pointer-sized word.
  [[nodiscard]] std::optional<std::uint64_t> read(std::uint64_t address) {
    std::uint64_t word = 0;
    return read_word(address, word) ? word : read(address, abi_->pointer_bytes);
  }
  [[nodiscard]] std::optional<std::uint64_t> read(std::uint64_t address, std::size_t size);

  /// Moves to the caller. `at_call` says that this frame waits in a call, and so is not halfway through an epilogue.
  [[nodiscard]] bool apply(const Step& step, bool at_call);
  /// Goes on in the same frame on another stack, where nothing is known of the other registers.
  void switch_stack(std::uint64_t sp);
  /// Moves to a caller that a runtime has found, where nothing is known of the other registers until they are `set`.
  void return_to(std::uint64_t sp, std::uint64_t pc);
  /// For a runtime that has saved a register elsewhere.
  void set(Register reg, std::uint64_t value);

  /// Moves over `frames`, innermost first, to the caller that the last of them returns to.
  void pass(std::span<const FixedFrame> frames, std::uint64_t return_address);

  /// Moves to the caller through the record {caller's frame pointer, return address} at the frame pointer.
  [[nodiscard]] bool follow_frame_pointer();

 private:
  [[nodiscard]] std::uint64_t plus(std::uint64_t base, std::int32_t offset) const {
    return (base + static_cast<std::uint64_t>(offset)) & pointer_mask_;
  }
  std::nullopt_t fail(StackEnd reason) {
    failure_ = reason;
    return std::nullopt;
  }
  bool refuse(StackEnd reason) {
    failure_ = reason;
    return false;
  }

  void walk_on(const MemoryRegion& stack);
  std::optional<std::uint64_t> find_cfa(const Step& step);
  /// The value that a rule gives, or for a saved register the address of its slot.
  std::optional<std::uint64_t> evaluate(const Step& step, const Rule& rule, std::uint64_t cfa);

  const AbiInfo* abi_;
  SampleMemory memory_;
  /// The region that the walk is on.
  MemoryRegion stack_;
  /// How many offsets in it a whole word starts at.
  std::uint64_t word_offsets_ = 0;
  std::uint64_t pointer_mask_;
  /// Its bit, if the ABI has one. Every call overwrites it.
  std::uint64_t link_register_;
  std::uint64_t known_;
  std::uint64_t in_memory_ = 0;
  bool sp_is_exact_ = true;
  StackEnd failure_ = StackEnd::bad_frame;
  std::array<std::uint64_t, kMaxRegisters> slots_;
};

}  // namespace regprof::unwind
