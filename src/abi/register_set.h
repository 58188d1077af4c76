#pragma once

#include <array>

#include "abi/abi.h"

namespace regprof {

/// Values for some of one ABI's registers. Unknown is not zero: a register without a value is absent.
class RegisterSet {
 public:
  explicit RegisterSet(Abi abi) : info_(&abi_info(abi)) {}

  [[nodiscard]] Abi abi() const { return info_->abi; }
  [[nodiscard]] const AbiInfo& info() const { return *info_; }

  /// Bit N is set if register N has a value.
  [[nodiscard]] std::uint64_t known() const { return known_; }
  [[nodiscard]] bool has(Register reg) const { return reg < kMaxRegisters && (known_ >> reg & 1) != 0; }

  [[nodiscard]] std::optional<std::uint64_t> get(Register reg) const {
    return has(reg) ? std::optional(values_[reg]) : std::nullopt;
  }
  /// By register. Only those that are `known` mean anything.
  [[nodiscard]] const std::array<std::uint64_t, kMaxRegisters>& values() const { return values_; }
  [[nodiscard]] std::optional<std::uint64_t> pc() const { return get(info_->pc); }
  [[nodiscard]] std::optional<std::uint64_t> sp() const { return get(info_->sp); }

  /// Cuts `value` to the ABI's width. `reg` must be one of the ABI's.
  void set(Register reg, std::uint64_t value) {
    values_[reg] = value & info_->pointer_mask();
    known_ |= std::uint64_t{1} << reg;
  }

  /// Forgets every register whose bit is clear in `registers`.
  void keep_only(std::uint64_t registers) { known_ &= registers; }
  void forget(Register reg) { keep_only(~(std::uint64_t{1} << reg)); }

 private:
  const AbiInfo* info_;
  std::uint64_t known_ = 0;
  std::array<std::uint64_t, kMaxRegisters> values_{};
};

}  // namespace regprof
