#include "query/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text/escape.h"

namespace regprof {
namespace {

using Operation = Expression::Operation;

constexpr std::int64_t as_int64(std::uint64_t value) { return static_cast<std::int64_t>(value); }

constexpr std::uint64_t extend_from(std::uint64_t value, std::uint64_t bits, bool is_signed) {
  const std::uint64_t top = value << (64 - bits);
  return is_signed ? static_cast<std::uint64_t>(as_int64(top) >> (64 - bits)) : top >> (64 - bits);
}

std::optional<std::uint64_t> apply_division(Operation operation, std::uint64_t left, std::uint64_t right,
                                            bool is_signed) {
  const bool wants_quotient = operation == Operation::divide;
  if (right == 0) return std::nullopt;
  if (!is_signed) return wants_quotient ? left / right : left % right;
  // INT64_MIN / -1 overflows, and traps on x86.
  if (as_int64(right) == -1) return wants_quotient ? -left : 0;
  return static_cast<std::uint64_t>(wants_quotient ? as_int64(left) / as_int64(right)
                                                   : as_int64(left) % as_int64(right));
}

std::uint64_t apply_shift_right(std::uint64_t value, std::uint64_t count, bool is_signed) {
  if (is_signed) return static_cast<std::uint64_t>(as_int64(value) >> std::min<std::uint64_t>(count, 63));
  return count < 64 ? value >> count : 0;
}

/// None for a division by zero.
std::optional<std::uint64_t> apply_binary(Operation operation, std::uint64_t left, std::uint64_t right,
                                          bool is_signed) {
  const auto order = is_signed ? as_int64(left) <=> as_int64(right) : left <=> right;
  switch (operation) {
    case Operation::multiply: return left * right;
    case Operation::add: return left + right;
    case Operation::subtract: return left - right;
    case Operation::shift_left: return right < 64 ? left << right : 0;
    case Operation::shift_right: return apply_shift_right(left, right, is_signed);
    case Operation::bit_and: return left & right;
    case Operation::bit_xor: return left ^ right;
    case Operation::bit_or: return left | right;
    case Operation::equal: return left == right;
    case Operation::not_equal: return left != right;
    case Operation::less: return std::is_lt(order);
    case Operation::less_equal: return std::is_lteq(order);
    case Operation::greater: return std::is_gt(order);
    case Operation::greater_equal: return std::is_gteq(order);
    case Operation::logical_and: return left != 0 && right != 0;
    case Operation::logical_or: return left != 0 || right != 0;
    default: return apply_division(operation, left, right, is_signed);
  }
}

}  // namespace

bool Expression::reads_arguments() const { return std::ranges::any_of(operands_, &Operand::is_argument); }

void Expression::read_as_signed(bool is_signed) {
  if (is_signed) make_signed(nodes_.back());
  nodes_.back().is_signed = is_signed;
}

void Expression::make_signed(Node& node) {
  if (std::exchange(node.is_signed, true)) return;
  // A difference of two registers is signed only if each is extended from its own width first.
  if (node.operation >= Operation::multiply && node.operation <= Operation::subtract) {
    make_signed(nodes_[node.left]);
    make_signed(nodes_[node.right]);
  }
}

Evaluation Expression::evaluate(const Node& node, const Sample& sample) const {
  if (node.operation == Operation::constant) return {node.value};
  if (node.operation == Operation::operand) {
    const Operand& operand = operands_[node.value];
    const Evaluation read = operand.read(sample);
    return read.value && node.is_signed ? Evaluation{extend_from(*read.value, operand.bits(sample), true)} : read;
  }

  const Evaluation left = evaluate(nodes_[node.left], sample);
  if (!left.value) return left;
  if (node.operation == Operation::cast) return {extend_from(*left.value, node.value, node.extends_sign)};
  if (node.operation == Operation::negate) return {-*left.value};
  if (node.operation == Operation::complement) return {~*left.value};
  if (node.operation == Operation::logical_not) return {*left.value == 0};
  if (node.operation == Operation::logical_and && *left.value == 0) return {0};
  if (node.operation == Operation::logical_or && *left.value != 0) return {1};

  const Evaluation right = evaluate(nodes_[node.right], sample);
  if (!right.value) return right;
  return {apply_binary(node.operation, *left.value, *right.value, nodes_[node.left].is_signed),
          Unknown::division_by_zero};
}

Error Expression::explain(const Evaluation& failure, const Sample& sample) const {
  if (failure.operand != nullptr) return failure.operand->explain(failure.why, sample);
  if (failure.why == Unknown::negative_weight) {
    return Error(fmt::format("the weight '{}' is negative", printable(text_)), "Choose other samples with --where.");
  }
  return Error(fmt::format("'{}' divides by zero", printable(text_)),
               "Test the divisor first, as in --where 'arg2 != 0'.");
}

}  // namespace regprof
