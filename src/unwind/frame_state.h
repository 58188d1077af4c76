#pragma once

#include <array>
#include <optional>

#include "abi/register_set.h"
#include "base/address.h"
#include "base/prefetch.h"
#include "unwind/step.h"

namespace regprof::unwind {

struct StackCopy {
  Bytes bytes;
  Address start;
};

/// The registers of the frame that a walk has reached, over the sample's copy of the stack.
///
/// A saved register is remembered by the address of its slot and read only if a later step needs it, which few do.
class FrameState {
 public:
  FrameState(const RegisterSet& registers, StackCopy stack, StackCopy interrupted_stack = {});

  [[nodiscard]] const AbiInfo& abi() const { return *abi_; }
  [[nodiscard]] std::uint64_t sp() const { return slots_[abi_->sp]; }
  /// What the last step found, as it was stored: with a Thumb bit or pointer-authentication bits.
  [[nodiscard]] std::uint64_t pc() const { return slots_[abi_->pc]; }
  /// Why the last step or read failed.
  [[nodiscard]] StackEnd failure() const { return failure_; }

  [[nodiscard]] std::optional<std::uint64_t> get(Register reg) {
    if ((known_ & bit_of(reg)) == 0) return fail(StackEnd::bad_frame);
    if ((in_memory_ & bit_of(reg)) != 0) return read(slots_[reg]);
    return slots_[reg];
  }

  /// A pointer-sized word.
  [[nodiscard]] std::optional<std::uint64_t> read(std::uint64_t address) {
    std::uint64_t word = 0;
    return read_word(address, word) ? word : read(address, abi_->pointer_bytes);
  }
  [[nodiscard]] std::optional<std::uint64_t> read(std::uint64_t address, std::size_t size);

  /// Moves to the caller. `at_call` says that this frame waits in a call, and so is not halfway through an epilogue.
  [[nodiscard]] bool apply(const Step& step, bool at_call) {
    // Nearly every step is of this one kind. It avoids std::optional, which GCC passes through memory.
    const bool is_plain = step.only_saves() && step.cfa.kind == Rule::Kind::register_plus &&
                          step.return_address.kind == Rule::Kind::saved && (step.targets() & bit_of(abi_->sp)) == 0;
    const std::uint64_t base = bit_of(step.cfa.source);
    if (!is_plain || !at_call || !sp_is_exact_ || (known_ & base) == 0) return apply_any(step, at_call);
    std::uint64_t cfa = slots_[step.cfa.source];
    if ((in_memory_ & base) != 0 && !read_word(cfa, cfa)) return apply_any(step, at_call);
    cfa = plus(cfa, step.cfa.operand);
    std::uint64_t return_address = 0;
    if (cfa <= sp() || !read_word(plus(cfa, step.return_address.operand), return_address))
      return apply_any(step, at_call);

    for (const Rule& rule : step.rules()) slots_[rule.target] = plus(cfa, rule.operand);
    known_ = (known_ | step.targets()) & ~link_register_;
    in_memory_ |= step.targets();
    slots_[abi_->sp] = cfa;
    slots_[abi_->pc] = return_address;
    return true;
  }

  /// Moves to the caller through the record {caller's frame pointer, return address} at the frame pointer.
  [[nodiscard]] bool follow_frame_pointer();

 private:
  /// Each read's address depends on the one before, and the copy is seldom in the CPU's cache, so fetch ahead.
  static constexpr std::size_t kPrefetchBytes = 1024;

  /// From the stack that sp was on.
  bool read_word(std::uint64_t address, std::uint64_t& word) const {
    const std::uint64_t offset = address - stack_.start.value;
    if (offset >= word_offsets_) return false;
    const std::byte* at = stack_.bytes.data() + offset;
    prefetch(stack_.bytes, offset + kPrefetchBytes - 192, 192);
    word = abi_->pointer_bytes == 8 ? load<std::uint64_t>(at, std::endian::little)
                                    : load<std::uint32_t>(at, std::endian::little);
    return true;
  }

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

  bool apply_any(const Step& step, bool at_call);
  std::optional<std::uint64_t> find_cfa(const Step& step);
  /// The value that a rule gives, or for a saved register the address of its slot.
  std::optional<std::uint64_t> evaluate(const Step& step, const Rule& rule, std::uint64_t cfa);

  const AbiInfo* abi_;
  StackCopy stack_;
  StackCopy interrupted_stack_;
  /// How many offsets in `stack_` a whole word starts at.
  std::uint64_t word_offsets_;
  std::uint64_t pointer_mask_;
  /// Its bit, if the ABI has one. Every call overwrites it.
  std::uint64_t link_register_;
  std::uint64_t known_;
  std::uint64_t in_memory_ = 0;
  /// False if sp is only a lower bound.
  bool sp_is_exact_ = true;
  StackEnd failure_ = StackEnd::bad_frame;
  std::array<std::uint64_t, kMaxRegisters> slots_{};
};

}  // namespace regprof::unwind
