#include "variables/syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "abi/register_view.h"
#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "base/text/text.h"

namespace regprof {
namespace {

struct BinaryOperator {
  std::string_view spelling;
  read_operation operation;
  /// Higher binds tighter. Unlike in C, `x & 7 == 0` masks first.
  int precedence;
};

// Longer spellings come first, so that the first match is the right one.
// clang-format off
constexpr auto kBinaryOperators = std::to_array<BinaryOperator>({
    {"||", READ_LOGICAL_OR, 1}, {"&&", READ_LOGICAL_AND, 2},
    {"<<", READ_SHIFT_LEFT, 7}, {">>", READ_SHIFT_RIGHT, 7},
    {"==", READ_EQUAL, 3}, {"!=", READ_NOT_EQUAL, 3},
    {"<=", READ_LESS_EQUAL, 3}, {">=", READ_GREATER_EQUAL, 3},
    {"<", READ_LESS, 3}, {">", READ_GREATER, 3},
    {"|", READ_BIT_OR, 4}, {"^", READ_BIT_XOR, 5}, {"&", READ_BIT_AND, 6},
    {"+", READ_ADD, 8}, {"-", READ_SUBTRACT, 8},
    {"*", READ_MULTIPLY, 9}, {"/", READ_DIVIDE, 9}, {"%", READ_REMAINDER, 9}});
// clang-format on

constexpr auto kIntegerCasts = std::to_array<std::string_view>({"i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"});
constexpr std::string_view kBlanks = " \t\r\n";
constexpr std::string_view kOperandHint =
    "Write a number, a variable, a register such as di or x0, intr.REGISTER, or arg1, arg2 and so on.";

constexpr bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }
/// Names in Go and Rust can have any letter.
constexpr bool is_word_character(char c) {
  return is_decimal_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}
constexpr bool is_path_character(char c) {
  return is_word_character(c) || c == '.' || c == '-' || c == '+' || c == '/';
}

bool is_register_of_any_abi(std::string_view word) {
  return std::ranges::any_of(std::views::iota(std::size_t{0}, kAbiNames.size()), [&](std::size_t abi) {
    return find_register_view(static_cast<Abi>(abi), word).has_value();
  });
}

}  // namespace

/// Precedence climbing. Each method returns the index of the node that it added.
class SyntaxParser {
 public:
  explicit SyntaxParser(std::string_view text) : text_(text) { result_.text_ = text; }

  Syntax parse() && {
    parse_binary(0);
    if (position_ == text_.size()) return std::move(result_);
    if (text_[position_] == '=') fail(position_, "'=' is not an operator", "Compare with ==.");
    if (text_[position_] == ')') fail(position_, "this ')' closes nothing", "Remove it, or add a '('.");
    fail(position_, "expected an operator", "The operators are + - * / % << >> & | ^ == != < <= > >= && ||.");
  }

 private:
  using Kind = Syntax::Kind;
  using Node = Syntax::Node;

  [[noreturn]] void fail(std::size_t position, std::string_view cause, std::string_view remedy) const {
    std::string shown(text_);
    std::ranges::replace_if(shown, [](char c) { return c == '\t' || c == '\n' || c == '\r'; }, ' ');
    const auto starts_character = [](char c) { return (static_cast<unsigned char>(c) & 0xc0) != 0x80; };
    const auto column = static_cast<std::size_t>(std::ranges::count_if(text_.substr(0, position), starts_character));
    throw UsageError(
        fmt::format("{} at column {}\n  {}\n  {}^", cause, column + 1, printable(shown), std::string(column, ' ')),
        std::string(remedy));
  }

  void check_depth(unsigned depth) const {
    if (depth <= Syntax::kMaxDepth) return;
    fail(position_, fmt::format("the expression is more than {} operations deep", Syntax::kMaxDepth), "Simplify it.");
  }

  [[nodiscard]] std::string_view rest() const { return text_.substr(position_); }
  std::size_t skip_blanks() { return position_ = std::min(text_.find_first_not_of(kBlanks, position_), text_.size()); }

  bool take(std::string_view spelling) {
    const std::size_t before = position_;
    const bool is_next = text_.substr(skip_blanks()).starts_with(spelling);
    position_ = is_next ? position_ + spelling.size() : before;
    return is_next;
  }

  void close(std::string_view closing, char opening, std::size_t column) {
    if (take(closing)) return;
    fail(skip_blanks(), fmt::format("expected '{}'", closing),
         fmt::format("The '{}' at column {} is still open.", opening, column));
  }

  /// With the `::` in it.
  std::string_view take_name() {
    const std::size_t start = skip_blanks();
    while (rest().starts_with("::") || (!rest().empty() && is_word_character(rest().front())))
      position_ += rest().starts_with("::") ? 2U : 1U;
    return text_.substr(start, position_ - start);
  }

  std::uint32_t add(std::size_t begin, Node added) {
    std::vector<Node>& nodes = result_.nodes_;
    if (!added.is_leaf()) {
      added.depth = static_cast<std::uint16_t>(1 + std::max(nodes[added.left].depth, nodes[added.right].depth));
      check_depth(added.depth);
    }
    added.begin = begin;
    added.end = text_.find_last_not_of(kBlanks, position_ - 1) + 1;
    nodes.push_back(std::move(added));
    return static_cast<std::uint32_t>(nodes.size() - 1);
  }

  std::uint32_t add_over(std::uint32_t inner, std::size_t begin, Node added) {
    added.left = added.right = inner;
    return add(begin, std::move(added));
  }

  std::uint32_t parse_binary(int lowest_precedence) {
    const std::size_t begin = skip_blanks();
    std::uint32_t left = parse_unary();
    for (bool has_compared = false;;) {
      skip_blanks();
      const auto* binary = std::ranges::find_if(
          kBinaryOperators, [&](const BinaryOperator& candidate) { return rest().starts_with(candidate.spelling); });
      if (binary == kBinaryOperators.end() || binary->precedence < lowest_precedence) return left;
      if (std::exchange(has_compared, is_comparison(binary->operation)) && has_compared) {
        fail(position_, "comparisons do not chain", "Join them with &&, as in 8 < arg1 && arg1 < 64.");
      }
      position_ += binary->spelling.size();
      const std::uint32_t right = parse_binary(binary->precedence + 1);
      left = add(begin, {.kind = Kind::binary, .operation = binary->operation, .left = left, .right = right});
    }
  }

  std::uint32_t parse_unary() {
    check_depth(++nesting_);
    const std::size_t begin = skip_blanks();
    const auto apply = [&](Node node) { return add_over(parse_unary(), begin, std::move(node)); };
    const std::optional<Node> cast = take_type_cast();
    const std::uint32_t parsed = cast        ? apply(*cast)
                                 : take("-") ? apply({Kind::negate})
                                 : take("~") ? apply({Kind::complement})
                                 : take("!") ? apply({Kind::logical_not})
                                 : take("*") ? apply({Kind::dereference})
                                 : take("&") ? apply({Kind::address_of})
                                 : take("+") ? parse_unary()
                                             : parse_postfix();
    const Node& added = result_.nodes_[parsed];
    if (added.kind == Kind::dereference && result_.nodes_[added.left].kind == Kind::number)
      fail(begin, "expected a value", kOperandHint);
    --nesting_;
    return parsed;
  }

  /// Only the target knows which names are types. So a name in parentheses is a cast if a value follows it directly.
  std::optional<Node> take_type_cast() {
    const std::size_t start = position_;
    if (!take("(")) return std::nullopt;
    std::vector<std::string_view> words;
    for (std::string_view word = take_name(); !word.empty(); word = take_name()) words.push_back(word);
    Node cast{.kind = Kind::type_cast, .word = join(words, " ")};
    while (take("*")) ++cast.value;
    const bool is_closed = !words.empty() && !is_decimal_digit(cast.word.front()) && take(")");
    const char next = skip_blanks() < text_.size() ? text_[position_] : ' ';
    const bool names_type = words.size() > 1 || cast.value != 0 || cast.word.ends_with("_t") || cast.word == "int" ||
                            cast.word == "long" || cast.word == "unsigned";
    if (is_closed && (names_type || is_word_character(next) || next == '(' || next == '$')) return cast;
    position_ = start;
    return std::nullopt;
  }

  std::uint32_t parse_postfix() {
    const std::size_t begin = skip_blanks();
    std::uint32_t inner = take("(") ? parse_rest_of_group() : take("\"") ? parse_rest_of_text() : parse_word();
    while (true) {
      if (take(".") || take("->")) {
        const std::string_view name = take_name();
        if (name.empty()) fail(position_, "expected the name of a member", "Write it like req->path or point.x.");
        inner = add_over(inner, begin, {.kind = Kind::member, .word = std::string(name)});
      } else if (take("[")) {
        const std::size_t opening = position_;
        const std::uint32_t index = parse_binary(0);
        close("]", '[', opening);
        inner = add(begin, {.kind = Kind::index, .left = inner, .right = index});
      } else {
        return inner;
      }
    }
  }

  std::uint32_t parse_rest_of_group() {
    const std::size_t opening = position_;
    const std::uint32_t inner = parse_binary(0);
    close(")", '(', opening);
    return inner;
  }

  std::uint32_t parse_rest_of_text() {
    const std::size_t opening = position_ - 1;
    Node text{.kind = Kind::text};
    for (; !rest().starts_with('"'); ++position_) {
      if (rest().starts_with('\\')) ++position_;
      if (rest().empty()) fail(opening, "this text has no end", "Close it with a double quote.");
      text.word += text_[position_];
    }
    ++position_;
    return add(opening, std::move(text));
  }

  std::uint32_t parse_word() {
    const std::size_t begin = skip_blanks();
    // gdb writes $rdi, and perf probe writes %di.
    const bool is_marked = take("$") || take("%");
    const std::size_t start = position_;
    const std::string_view path = rest().substr(
        0, static_cast<std::size_t>(std::ranges::find_if_not(rest(), is_path_character) - rest().begin()));
    const std::string_view after_path = rest().substr(path.size());
    if (!path.empty() && after_path.starts_with(':') && !after_path.starts_with("::")) {
      position_ += path.size() + 1;
      return parse_variable(begin, path);
    }
    if (!path.empty() && is_decimal_digit(path.front())) return parse_number();
    if (!is_marked && take("var.")) return parse_variable(begin, {});

    std::string word(take_name());
    if (word.empty()) fail(start, "expected a value", kOperandHint);
    if (take("(")) return parse_rest_of_call(word, start);
    const bool is_intr = lower_case(word) == "intr" && take(".");
    const std::string name = lower_case(is_intr ? take_name() : word);
    if (is_register_of_any_abi(name))
      return add(begin, {.kind = Kind::register_name, .word = is_intr ? "intr." + name : name});
    const bool is_numbered =
        name.starts_with("arg") && name.size() > 3 && std::ranges::all_of(name.substr(3), is_decimal_digit);
    if (is_numbered && !is_intr) return parse_argument(name, begin);
    if (is_marked || is_intr) {
      fail(start, fmt::format("unknown register or argument '{}'", text_.substr(start, position_ - start)),
           fmt::format("{}\n{}", kOperandHint, describe_registers()));
    }
    return add(begin, {.kind = Kind::variable, .word = std::move(word)});
  }

  std::uint32_t parse_variable(std::size_t begin, std::string_view owner) {
    const std::string_view name = take_name();
    if (name.empty()) fail(position_, "expected the name of a variable", kOperandHint);
    return add(begin, {.kind = Kind::variable, .word = std::string(name), .owner = std::string(owner)});
  }

  std::uint32_t parse_argument(const std::string& name, std::size_t begin) {
    const std::uint64_t number = parse_unsigned(std::string_view(name).substr(3)).value_or(0);
    if (number == 0 || number > Syntax::kMaxArgument) {
      fail(begin, fmt::format("unknown register or argument '{}'", name),
           fmt::format("Arguments are arg1 to arg{}.", Syntax::kMaxArgument));
    }
    return add(begin, {.kind = Kind::argument, .value = number, .word = name});
  }

  std::uint32_t parse_rest_of_call(std::string_view word, std::size_t start) {
    if (word == "str") return add_over(parse_rest_of_group(), start, {Kind::to_text});
    if (std::ranges::find(kIntegerCasts, word) == kIntegerCasts.end()) {
      fail(start, fmt::format("unknown cast '{}'", word),
           fmt::format("The casts are {} str.", join(kIntegerCasts, " ")));
    }
    const std::uint64_t bits = parse_unsigned(word.substr(1)).value();
    return add_over(parse_rest_of_group(), start,
                    {.kind = Kind::integer_cast, .is_signed = word[0] == 'i', .value = bits});
  }

  std::uint32_t parse_number() {
    const std::size_t start = position_;
    while (!rest().empty() && (is_word_character(rest().front()) || rest().front() == '.')) ++position_;
    const std::string_view word = text_.substr(start, position_ - start);
    const std::string lower = lower_case(word);
    try {
      if (lower.ends_with("s") || lower.ends_with("min"))
        return add(start, {.value = static_cast<std::uint64_t>(parse_duration(word).count())});
      return add(start, {.value = lower.ends_with("ib") ? parse_size(word) : parse_count(word)});
    } catch (const UsageError&) {
      fail(start, fmt::format("'{}' is not a 64-bit integer", word),
           "Write a number such as 4096, 0x1000, 10k or 4KiB, or a time such as 5ms.");
    }
  }

  std::string_view text_;
  std::size_t position_ = 0;
  unsigned nesting_ = 0;
  Syntax result_;
};

Syntax Syntax::parse(std::string_view text) {
  if (text.size() > kMaxBytes) {
    throw UsageError(fmt::format("the expression is longer than {} bytes", format_count(kMaxBytes)), "Simplify it.");
  }
  return SyntaxParser(text).parse();
}

bool Syntax::has(Kind kind) const { return std::ranges::count(nodes_, kind, &Node::kind) != 0; }

bool is_same_expression(std::string_view one, std::string_view other) {
  const auto without_blanks = std::views::filter([](char c) { return kBlanks.find(c) == std::string_view::npos; });
  return std::ranges::equal(one | without_blanks, other | without_blanks);
}

std::string describe_registers() {
  std::vector<std::string> lines;
  for (std::size_t abi = 0; abi < kAbiNames.size(); ++abi) {
    std::string& line = lines.emplace_back(fmt::format("{} has:", kAbiNames[abi]));
    for (const RegisterInfo& reg : abi_info(static_cast<Abi>(abi)).registers) line += fmt::format(" {}", reg.name);
  }
  return join(lines, "\n");
}

}  // namespace regprof
