#pragma once

#include <array>
#include <span>

#include "abi/abi.h"
#include "base/bytes.h"

namespace regprof::unwind {

/// How to find one of the caller's registers. The CFA is the caller's sp at its call.
struct Rule {
  enum class Kind : std::uint8_t {
    undefined,
    saved,                ///< *(CFA + operand)
    saved_in_red_zone,    ///< The same, in a slot that was below sp from the start.
    cfa_plus,             ///< CFA + operand
    register_plus,        ///< source + operand
    saved_at_expression,  ///< *(the expression at `operand`)
    expression,           ///< the expression at `operand`
  };

  Kind kind = Kind::undefined;
  Register target = 0;
  Register source = 0;
  std::int32_t operand = 0;

  [[nodiscard]] static constexpr Rule saved(std::int32_t offset) { return {.kind = Kind::saved, .operand = offset}; }
  [[nodiscard]] static constexpr Rule register_plus(Register source, std::int32_t offset = 0) {
    return {.kind = Kind::register_plus, .source = source, .operand = offset};
  }

  bool operator==(const Rule&) const = default;
};

/// How to get from one frame to its caller. CFI, exidx, signal frames and the reading of code all come down to this.
class Step {
 public:
  Via via = Via::cfi;
  /// The caller was interrupted, so its address is a PC.
  bool interrupts_caller = false;
  Rule cfa;
  /// Undefined in a root.
  Rule return_address;
  /// The section into which the operands of expression rules point.
  Bytes expressions;

  /// At most once for each register. One without a rule keeps its value, but for sp, which becomes the CFA.
  void add(Register target, Rule rule) {
    rule.target = target;
    rules_[count_++] = rule;
    targets_ |= std::uint64_t{1} << target;
    only_saves_ = only_saves_ && rule.kind == Rule::Kind::saved;
  }

  [[nodiscard]] std::span<const Rule> rules() const { return {rules_.data(), count_}; }
  /// Bit N is set if register N has a rule.
  [[nodiscard]] std::uint64_t targets() const { return targets_; }
  [[nodiscard]] bool only_saves() const { return only_saves_; }

  [[nodiscard]] const Rule* rule_for(Register reg) const {
    for (const Rule& rule : rules()) {
      if (rule.target == reg) return &rule;
    }
    return nullptr;
  }

 private:
  bool only_saves_ = true;
  std::uint8_t count_ = 0;
  std::uint64_t targets_ = 0;
  std::array<Rule, kMaxRegisters> rules_;
};

[[nodiscard]] constexpr std::uint64_t bit_of(Register reg) { return std::uint64_t{1} << reg; }

/// The step at a function's first instruction, before it has made a frame.
[[nodiscard]] inline Step entry_step(const AbiInfo& abi) {
  Step step;
  step.via = abi.link_register ? Via::link_register : Via::prologue;
  step.cfa = Rule::register_plus(abi.sp, abi.link_register ? 0 : abi.pointer_bytes);
  step.return_address = abi.link_register ? Rule::register_plus(*abi.link_register) : Rule::saved(-abi.pointer_bytes);
  return step;
}

/// Whether a value from a file can be a rule's operand.
[[nodiscard]] constexpr bool fits_operand(std::int64_t value) { return value > -(1 << 30) && value < (1 << 30); }

}  // namespace regprof::unwind
