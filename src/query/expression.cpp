#include "query/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "model/sample.h"

namespace regprof {

using SyntaxKind = Syntax::Kind;

Expression Expression::parse(std::string_view text) {
  Expression expression;
  expression.syntax_ = std::make_shared<const Syntax>(Syntax::parse(text));
  expression.text_ = trim(text);
  expression.add(expression.syntax_->root());
  return expression;
}

std::size_t Expression::add(const Syntax::Node& syntax) {
  Node node{&syntax};
  switch (syntax.kind) {
    case SyntaxKind::number:
    case SyntaxKind::text: break;
    case SyntaxKind::register_name:
    case SyntaxKind::argument:
      node.left = operands_.size();
      operands_.push_back(Operand::named(syntax.word).value());
      break;
    case SyntaxKind::integer_cast:
    case SyntaxKind::negate:
    case SyntaxKind::complement:
    case SyntaxKind::logical_not:
      node.left = add((*syntax_)[syntax.left]);
      if (syntax.kind == SyntaxKind::negate || syntax.is_signed) make_signed(nodes_[node.left]);
      node.is_signed = syntax.kind == SyntaxKind::integer_cast
                           ? syntax.is_signed
                           : syntax.kind != SyntaxKind::logical_not && nodes_[node.left].is_signed;
      break;
    case SyntaxKind::binary: node = binary_node(syntax); break;
    default: node.left = terms_.size(); terms_.emplace_back(syntax_, syntax);
  }
  nodes_.push_back(node);
  return nodes_.size() - 1;
}

Expression::Node Expression::binary_node(const Syntax::Node& syntax) {
  const std::size_t left = add((*syntax_)[syntax.left]);
  const std::size_t right = add((*syntax_)[syntax.right]);
  const auto is_zero = [&](std::size_t index) {
    return nodes_[index].syntax->kind == SyntaxKind::number && nodes_[index].syntax->value == 0;
  };
  const read_operation operation = syntax.operation;
  // `x < 0` is never true of an unsigned x, so the user must mean a signed comparison.
  const bool asks_for_sign = ((operation == READ_LESS || operation == READ_GREATER_EQUAL) && is_zero(right)) ||
                             ((operation == READ_GREATER || operation == READ_LESS_EQUAL) && is_zero(left));
  const bool is_signed = nodes_[left].is_signed || nodes_[right].is_signed || asks_for_sign;
  if (is_signed) {
    make_signed(nodes_[left]);
    make_signed(nodes_[right]);
  }
  return {&syntax, is_signed && !gives_truth(operation), left, right};
}

bool Expression::reads_call_fields() const {
  return std::ranges::any_of(terms_, [](const VariableTerm& term) { return term.call_field().has_value(); });
}

void Expression::read_as_signed(bool is_signed) {
  if (is_signed) make_signed(nodes_.back());
  nodes_.back().is_signed = is_signed;
}

void Expression::make_signed(Node& node) {
  if (std::exchange(node.is_signed, true)) return;
  // A difference of two registers is signed only if each is extended from its own width first.
  if (node.syntax->operation >= READ_MULTIPLY && node.syntax->operation <= READ_SUBTRACT) {
    make_signed(nodes_[node.left]);
    make_signed(nodes_[node.right]);
  }
}

Evaluation Expression::evaluate(const Node& node, const Sample& sample) const {
  const Syntax::Node& syntax = *node.syntax;
  switch (syntax.kind) {
    case SyntaxKind::number: return {syntax.value};
    case SyntaxKind::text: return {.why = Unknown::not_a_number, .text = syntax.word};
    case SyntaxKind::register_name:
    case SyntaxKind::argument: {
      const Operand& operand = operands_[node.left];
      const Evaluation read = operand.read(sample);
      // A probe's argument in memory is known only where --var has read it.
      if (const auto label = read.value || !sample.probe_arguments ? std::nullopt : recorded_value(syntax.word, sample);
          label && parse_unsigned(*label))
        return {parse_unsigned(*label)};
      return read.value && node.is_signed ? Evaluation{extend_bits(*read.value, operand.bits(sample), 1)} : read;
    }
    case SyntaxKind::binary: return evaluate_binary(node, sample);
    case SyntaxKind::integer_cast:
    case SyntaxKind::negate:
    case SyntaxKind::complement:
    case SyntaxKind::logical_not: break;
    default: return evaluate_term(node, sample);
  }
  const Evaluation inner = evaluate(nodes_[node.left], sample);
  if (!inner.value) return inner.as_number();
  if (syntax.kind == SyntaxKind::integer_cast) return {extend_bits(*inner.value, syntax.value, syntax.is_signed)};
  if (syntax.kind == SyntaxKind::logical_not) return {*inner.value == 0};
  return {.value = syntax.kind == SyntaxKind::negate ? -*inner.value : ~*inner.value, .is_signed = inner.is_signed};
}

Evaluation Expression::evaluate_term(const Node& node, const Sample& sample) const {
  const VariableTerm& term = terms_[node.left];
  Evaluation read = term.read(sample);
  // A result without a type is extended as a register is.
  const bool is_register = term.call_field() == CallField::result && sample.call && sample.abi &&
                           sample.call->result_type == ResultType::whole_register;
  if (read.value && node.is_signed && is_register)
    read.value = extend_bits(*read.value, std::uint64_t{8} * abi_info(*sample.abi).pointer_bytes, 1);
  return read;
}

Evaluation Expression::evaluate_binary(const Node& node, const Sample& sample) const {
  const read_operation operation = node.syntax->operation;
  const bool is_equality = operation == READ_EQUAL || operation == READ_NOT_EQUAL;
  const Evaluation left = evaluate(nodes_[node.left], sample);
  if (!left.value && !(is_equality && left.text)) return left.as_number();
  if (operation == READ_LOGICAL_AND && left.value == 0U) return {0};
  if (operation == READ_LOGICAL_OR && left.value != 0U) return {1};

  const Evaluation right = evaluate(nodes_[node.right], sample);
  if (is_equality && left.text && right.text && (!left.value || !right.value))
    return {(left.text == right.text) == (operation == READ_EQUAL)};
  if (!right.value) return right.as_number();
  if (!left.value) return left.as_number();
  const bool has_signed_variable = left.is_signed || right.is_signed;
  const read_value result = combine_values(operation, {*left.value, 1}, {*right.value, 1},
                                           nodes_[node.left].is_signed || has_signed_variable);
  if (result.is_known == 0) return {.why = Unknown::division_by_zero};
  return {.value = result.bits, .is_signed = has_signed_variable && !gives_truth(operation)};
}

Error Expression::explain(const Evaluation& failure, const Sample& sample) const {
  if (failure.operand != nullptr) return failure.operand->explain(failure.why, sample);
  if (failure.term != nullptr) return failure.term->explain(failure.why, sample);
  if (failure.why == Unknown::negative_weight) {
    return Error(fmt::format("the weight '{}' is negative", printable(text_)), "Choose other samples with --where.");
  }
  if (failure.why == Unknown::not_a_number) {
    return Error(fmt::format("'{}' has a text where a number must be", printable(text_)),
                 "Compare a text only with a variable, as in 'str(arg1) == \"abc\"'.");
  }
  return Error(fmt::format("'{}' divides by zero", printable(text_)),
               "Test the divisor first, as in --where 'arg2 != 0'.");
}

}  // namespace regprof
