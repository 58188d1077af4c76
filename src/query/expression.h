#pragma once

#include <string>
#include <vector>

#include "query/operand.h"
#include "query/variable_term.h"

namespace regprof {

/// The language of --value, --where and --weight: C's integer operators over a sample's registers, arguments and
/// variables. Texts can be compared with == and !=.
///
/// Values are 64 bits wide and wrap. An operation is unsigned unless one side is signed, which a minus sign, a cast or
/// a variable's type makes it. A register in a signed operation is extended from its own width, so `arg1 == -1` holds
/// on every ABI.
class Expression {
 public:
  /// Throws a UsageError that marks the column of the fault.
  [[nodiscard]] static Expression parse(std::string_view text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::vector<Operand>& operands() const { return operands_; }
  [[nodiscard]] const std::vector<VariableTerm>& terms() const { return terms_; }
  [[nodiscard]] bool reads_arguments() const { return syntax_->has(Syntax::Kind::argument); }
  [[nodiscard]] bool reads_call_fields() const;
  /// Whether it is `duration` and no more.
  [[nodiscard]] bool is_duration() const { return call_field_named(text_) == CallField::duration; }
  [[nodiscard]] bool is_signed() const { return nodes_.back().is_signed; }
  /// Overrides how the result is read.
  void read_as_signed(bool is_signed);

  [[nodiscard]] Evaluation evaluate(const Sample& sample) const { return evaluate(nodes_.back(), sample); }
  /// Why `failure` has no value, and what to do instead.
  [[nodiscard]] Error explain(const Evaluation& failure, const Sample& sample) const;

 private:
  struct Node {
    const Syntax::Node* syntax = nullptr;
    /// Whether the result is signed. Both sides of a binary operation have the same signedness.
    bool is_signed = false;
    /// Indices in `nodes_`. For an operand or a term, `left` is its index in their list.
    std::size_t left = 0;
    std::size_t right = 0;
  };

  Expression() = default;
  std::size_t add(const Syntax::Node& syntax);
  [[nodiscard]] Node binary_node(const Syntax::Node& syntax);
  void make_signed(Node& node);
  [[nodiscard]] Evaluation evaluate(const Node& node, const Sample& sample) const;
  [[nodiscard]] Evaluation evaluate_term(const Node& node, const Sample& sample) const;
  [[nodiscard]] Evaluation evaluate_binary(const Node& node, const Sample& sample) const;

  std::shared_ptr<const Syntax> syntax_;
  std::string text_;
  /// Children come before their parent, so the root is last.
  std::vector<Node> nodes_;
  std::vector<Operand> operands_;
  std::vector<VariableTerm> terms_;
};

}  // namespace regprof
