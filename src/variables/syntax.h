#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "regprof/error.h"
#include "variables/read_steps.h"

namespace regprof {

/// An expression of --var, --value, --where or --weight as it was typed, before any name in it means anything.
class Syntax {
 public:
  static constexpr std::size_t kMaxBytes = 4096;
  static constexpr unsigned kMaxDepth = 200;
  static constexpr unsigned kMaxArgument = 64;

  enum class Kind : std::uint8_t {
    number,
    /// In double quotes.
    text,
    /// Of any ABI, as in `di` and `intr.x0`.
    register_name,
    argument,
    variable,
    /// `i32(x)`: `value` is the bits that it keeps.
    integer_cast,
    /// `(struct order *)x`: `word` is the type, and `value` the number of stars.
    type_cast,
    /// `str(x)`
    to_text,
    /// `x.word` and `x->word`, which mean the same.
    member,
    index,
    dereference,
    address_of,
    negate,
    complement,
    logical_not,
    binary,
  };

  struct Node {
    Kind kind = Kind::number;
    /// Of a binary node.
    read_operation operation = READ_UNKNOWN;
    /// Of an integer cast.
    bool is_signed = false;
    std::uint16_t depth = 1;
    /// Indices of nodes. A node with one input has it in both.
    std::uint32_t left = 0;
    std::uint32_t right = 0;
    /// A number, or an argument's, from 1.
    std::uint64_t value = 0;
    std::string word{};
    /// Of a variable: the library or source file that was named before it, if any.
    std::string owner{};
    /// Where it stands in the text.
    std::size_t begin = 0;
    std::size_t end = 0;

    [[nodiscard]] bool is_leaf() const { return kind <= Kind::variable; }
  };

  /// Throws a UsageError that marks the column of the fault.
  [[nodiscard]] static Syntax parse(std::string_view text);

  [[nodiscard]] const std::string& text() const { return text_; }
  /// Children come before their parent, so the root is last.
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const Node& root() const { return nodes_.back(); }
  [[nodiscard]] const Node& operator[](std::uint32_t index) const { return nodes_[index]; }
  [[nodiscard]] std::string_view text_of(const Node& node) const {
    return std::string_view(text_).substr(node.begin, node.end - node.begin);
  }
  [[nodiscard]] bool has(Kind kind) const;

 private:
  friend class SyntaxParser;

  std::string text_;
  std::vector<Node> nodes_;
};

[[nodiscard]] constexpr bool is_comparison(read_operation operation) {
  return operation >= READ_EQUAL && operation <= READ_GREATER_EQUAL;
}

[[nodiscard]] constexpr bool gives_truth(read_operation operation) { return operation >= READ_EQUAL; }

/// Whether two expressions differ only in their blanks.
[[nodiscard]] bool is_same_expression(std::string_view one, std::string_view other);

/// The names of every ABI's registers, for a message.
[[nodiscard]] std::string describe_registers();

}  // namespace regprof
