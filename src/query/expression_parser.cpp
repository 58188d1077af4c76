#include <fmt/format.h>

#include <algorithm>

#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "query/expression.h"

namespace regprof {
namespace {

using Operation = Expression::Operation;

struct BinaryOperator {
  std::string_view spelling;
  Operation operation;
  /// Higher binds tighter. Unlike in C, `x & 7 == 0` masks first.
  int precedence;
};

constexpr int kComparisonPrecedence = 3;

// Longer spellings come first, so that the first match is the right one.
// clang-format off
constexpr auto kBinaryOperators = std::to_array<BinaryOperator>({
    {"||", Operation::logical_or, 1}, {"&&", Operation::logical_and, 2},
    {"<<", Operation::shift_left, 7}, {">>", Operation::shift_right, 7},
    {"==", Operation::equal, 3}, {"!=", Operation::not_equal, 3},
    {"<=", Operation::less_equal, 3}, {">=", Operation::greater_equal, 3},
    {"<", Operation::less, 3}, {">", Operation::greater, 3},
    {"|", Operation::bit_or, 4}, {"^", Operation::bit_xor, 5}, {"&", Operation::bit_and, 6},
    {"+", Operation::add, 8}, {"-", Operation::subtract, 8},
    {"*", Operation::multiply, 9}, {"/", Operation::divide, 9}, {"%", Operation::remainder, 9}});
// clang-format on

constexpr auto kCastNames = std::to_array<std::string_view>({"i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"});

constexpr std::string_view kOperandHint =
    "Write a number, a register such as di or x0, intr.REGISTER, or arg1, arg2 and so on.";

constexpr bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_character(char c) {
  return is_decimal_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '.';
}

std::string hint_for_unknown_name(std::string_view word) {
  if (lower_case(word).starts_with("arg")) {
    return fmt::format("Arguments are arg1 to arg{}.", Operand::kMaxArgument);
  }
  std::string hint(kOperandHint);
  for (std::size_t abi = 0; abi < kAbiNames.size(); ++abi) {
    hint += fmt::format("\n{} has:", kAbiNames[abi]);
    for (const RegisterInfo& reg : abi_info(static_cast<Abi>(abi)).registers) hint += fmt::format(" {}", reg.name);
  }
  return hint;
}

}  // namespace

/// Precedence climbing. Each method returns the index of the node that it added.
class ExpressionParser {
 public:
  explicit ExpressionParser(std::string_view text) : text_(text) { result_.text_ = trim(text); }

  Expression parse() && {
    parse_binary(0);
    if (position_ == text_.size()) return std::move(result_);
    if (text_[position_] == '=') fail(position_, "'=' is not an operator", "Compare with ==.");
    if (text_[position_] == ')') fail(position_, "this ')' closes nothing", "Remove it, or add a '('.");
    fail(position_, "expected an operator", "The operators are + - * / % << >> & | ^ == != < <= > >= && ||.");
  }

 private:
  using Node = Expression::Node;

  [[noreturn]] void fail(std::size_t position, std::string_view cause, std::string_view remedy) const {
    std::string shown(text_);
    std::ranges::replace_if(shown, [](char c) { return c == '\t' || c == '\n' || c == '\r'; }, ' ');
    // All text before a syntax error is ASCII, so its byte offset is its column.
    throw UsageError(
        fmt::format("{} at column {}\n  {}\n  {}^", cause, position + 1, printable(shown), std::string(position, ' ')),
        std::string(remedy));
  }

  void check_depth(unsigned depth) const {
    if (depth <= Expression::kMaxDepth) return;
    fail(position_, fmt::format("the expression is more than {} operations deep", Expression::kMaxDepth),
         "Simplify it.");
  }

  void skip_blanks() { position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size()); }

  bool take(std::string_view spelling) {
    skip_blanks();
    if (!text_.substr(position_).starts_with(spelling)) return false;
    position_ += spelling.size();
    return true;
  }

  Node& node(std::uint32_t index) { return result_.nodes_[index]; }

  std::uint32_t add(Node added) {
    if (added.operation > Operation::operand) {
      added.depth = static_cast<std::uint16_t>(1 + std::max(node(added.left).depth, node(added.right).depth));
      check_depth(added.depth);
    }
    result_.nodes_.push_back(added);
    return static_cast<std::uint32_t>(result_.nodes_.size() - 1);
  }

  std::uint32_t add_binary(const BinaryOperator& binary, std::uint32_t left, std::uint32_t right) {
    const auto is_zero = [&](std::uint32_t index) {
      return node(index).operation == Operation::constant && node(index).value == 0;
    };
    const Operation operation = binary.operation;
    // `x < 0` is never true of an unsigned x, so the user must mean a signed comparison.
    const bool asks_for_sign =
        ((operation == Operation::less || operation == Operation::greater_equal) && is_zero(right)) ||
        ((operation == Operation::greater || operation == Operation::less_equal) && is_zero(left));
    const bool is_signed = node(left).is_signed || node(right).is_signed || asks_for_sign;
    if (is_signed) {
      result_.make_signed(node(left));
      result_.make_signed(node(right));
    }
    return add({.operation = operation,
                .is_signed = is_signed && binary.precedence > kComparisonPrecedence,
                .left = left,
                .right = right});
  }

  std::uint32_t parse_binary(int lowest_precedence) {
    std::uint32_t left = parse_unary();
    for (int previous = 0;;) {
      skip_blanks();
      const auto* binary = std::ranges::find_if(kBinaryOperators, [&](const BinaryOperator& candidate) {
        return text_.substr(position_).starts_with(candidate.spelling);
      });
      if (binary == kBinaryOperators.end() || binary->precedence < lowest_precedence) return left;
      if (binary->precedence == kComparisonPrecedence && previous == kComparisonPrecedence) {
        fail(position_, "comparisons do not chain", "Join them with &&, as in 8 < arg1 && arg1 < 64.");
      }
      previous = binary->precedence;
      position_ += binary->spelling.size();
      left = add_binary(*binary, left, parse_binary(binary->precedence + 1));
    }
  }

  std::uint32_t parse_unary() {
    check_depth(++nesting_);
    const auto apply = [&](Operation operation) {
      const std::uint32_t inner = parse_unary();
      if (operation == Operation::negate) result_.make_signed(node(inner));
      const bool is_signed = operation != Operation::logical_not && node(inner).is_signed;
      return add({.operation = operation, .is_signed = is_signed, .left = inner, .right = inner});
    };
    const std::uint32_t parsed = take("-")   ? apply(Operation::negate)
                                 : take("~") ? apply(Operation::complement)
                                 : take("!") ? apply(Operation::logical_not)
                                 : take("+") ? parse_unary()
                                 : take("(") ? parse_rest_of_group()
                                             : parse_word();
    --nesting_;
    return parsed;
  }

  std::uint32_t parse_rest_of_group() {
    const std::size_t opening = position_;
    const std::uint32_t inner = parse_binary(0);
    if (!take(")")) fail(position_, "expected ')'", fmt::format("The '(' at column {} is still open.", opening));
    return inner;
  }

  std::uint32_t parse_word() {
    // gdb writes $rdi, and perf probe writes %di.
    if (!take("$")) take("%");
    const std::size_t start = position_;
    while (position_ < text_.size() && is_word_character(text_[position_])) ++position_;
    const std::string_view word = text_.substr(start, position_ - start);
    if (word.empty()) fail(start, "expected a value", kOperandHint);
    if (is_decimal_digit(word.front())) return add({.value = number(word, start)});

    if (take("(")) {
      if (std::ranges::find(kCastNames, word) == kCastNames.end()) {
        fail(start, fmt::format("unknown cast '{}'", word), fmt::format("The casts are {}.", join(kCastNames, " ")));
      }
      const std::uint32_t inner = parse_rest_of_group();
      const bool is_signed = word.front() == 'i';
      if (is_signed) result_.make_signed(node(inner));
      return add({Operation::cast, is_signed, is_signed, 1, inner, inner, parse_unsigned(word.substr(1)).value()});
    }

    auto operand = Operand::named(word);
    if (!operand) fail(start, fmt::format("unknown register or argument '{}'", word), hint_for_unknown_name(word));
    result_.operands_.push_back(std::move(*operand));
    return add({.operation = Operation::operand, .value = result_.operands_.size() - 1});
  }

  [[nodiscard]] std::uint64_t number(std::string_view word, std::size_t start) const {
    try {
      return lower_case(word).ends_with("ib") ? parse_size(word) : parse_count(word);
    } catch (const UsageError&) {
      fail(start, fmt::format("'{}' is not a 64-bit integer", word),
           "Write a number such as 4096, 0x1000, 10k or 4KiB.");
    }
  }

  std::string_view text_;
  std::size_t position_ = 0;
  unsigned nesting_ = 0;
  Expression result_;
};

Expression Expression::parse(std::string_view text) {
  if (text.size() > kMaxBytes) {
    throw UsageError(fmt::format("the expression is longer than {} bytes", format_count(kMaxBytes)), "Simplify it.");
  }
  return ExpressionParser(text).parse();
}

}  // namespace regprof
