#pragma once

// Before 3.11 a code object knows its function's name, but not its class or the function around it. The source does.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace regprof::python {

/// The classes and functions of a source file, by its indentation.
class SourceScopes {
 public:
  explicit SourceScopes(std::string_view source);

  /// Such as "Cart.add" or "main.<locals>.<lambda>". It is `name` itself unless the source has that definition there,
  /// or for a lambda or a comprehension, one around it.
  [[nodiscard]] std::string qualify(std::string_view name, std::uint32_t first_line) const;

 private:
  struct Scope {
    std::string name;
    /// The scope around it, as an index from 1. Zero at the top.
    std::size_t parent = 0;
    bool is_function = false;
    /// That of its first decorator, if it has one.
    std::uint32_t first_line = 0;
    /// Where its header ends, and its body.
    std::uint32_t header_line = 0;
    std::uint32_t last_line = 0;
  };

  [[nodiscard]] std::string prefix_inside(std::size_t scope) const;

  /// In the order of their first lines.
  std::vector<Scope> scopes_;
};

}  // namespace regprof::python
