#pragma once

#include <string>
#include <vector>

#include "query/operand.h"

namespace regprof {

/// The language of --value, --where and --weight: C's integer operators over a sample's registers and arguments.
///
/// Values are 64 bits wide and wrap. An operation is unsigned unless one side is signed, which a minus sign or a cast
/// makes it. A register in a signed operation is extended from its own width, so `arg1 == -1` holds on every ABI.
class Expression {
 public:
  static constexpr std::size_t kMaxBytes = 4096;
  static constexpr unsigned kMaxDepth = 200;

  /// Throws a UsageError that marks the column of the fault.
  [[nodiscard]] static Expression parse(std::string_view text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::vector<Operand>& operands() const { return operands_; }
  [[nodiscard]] bool reads_arguments() const;
  [[nodiscard]] bool is_signed() const { return nodes_.back().is_signed; }
  /// Overrides how the result is read.
  void read_as_signed(bool is_signed);

  [[nodiscard]] Evaluation evaluate(const Sample& sample) const { return evaluate(nodes_.back(), sample); }
  /// Why `failure` has no value, and what to do instead.
  [[nodiscard]] Error explain(const Evaluation& failure, const Sample& sample) const;

  enum class Operation : std::uint8_t {
    // clang-format off
    constant, operand, cast, negate, complement, logical_not,
    multiply, divide, remainder, add, subtract, shift_left, shift_right, bit_and, bit_xor, bit_or,
    equal, not_equal, less, less_equal, greater, greater_equal, logical_and, logical_or,
    // clang-format on
  };

 private:
  friend class ExpressionParser;

  struct Node {
    Operation operation = Operation::constant;
    /// Whether the result is signed. Both sides of a binary operation have the same signedness.
    bool is_signed = false;
    /// For a cast: whether it sign-extends.
    bool extends_sign = false;
    std::uint16_t depth = 1;
    /// Indices in `nodes_`.
    std::uint32_t left = 0;
    std::uint32_t right = 0;
    /// The constant, the index in `operands_`, or the bits that a cast keeps.
    std::uint64_t value = 0;
  };

  Expression() = default;
  void make_signed(Node& node);
  [[nodiscard]] Evaluation evaluate(const Node& node, const Sample& sample) const;

  std::string text_;
  /// Children come before their parent, so the root is last.
  std::vector<Node> nodes_;
  std::vector<Operand> operands_;
};

}  // namespace regprof
