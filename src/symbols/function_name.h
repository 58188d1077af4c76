#pragma once

#include <string>
#include <string_view>

namespace regprof {

/// What follows --call: [MODULE:]NAME[@VERSION]. NAME is a symbol, or a demangled name with or without parameters.
class FunctionName {
 public:
  /// Throws UsageError.
  explicit FunctionName(std::string_view typed);

  [[nodiscard]] const std::string& typed() const { return typed_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Empty if none was typed.
  [[nodiscard]] const std::string& module() const { return module_; }
  [[nodiscard]] const std::string& version() const { return version_; }

  /// By path, by file name, or by its start: "libc" and "libc.so" both name libc.so.6.
  [[nodiscard]] bool matches_module(std::string_view path) const;
  /// `symbol` is mangled, and without a version. A compiler's whole clones of the function, such as .constprop, match
  /// too.
  [[nodiscard]] bool matches_symbol(std::string_view symbol) const;

 private:
  std::string typed_;
  std::string module_;
  std::string name_;
  std::string version_;
  /// `name_` without blanks, which people and demanglers place differently.
  std::string compact_name_;
  /// A substring that a matching mangled name must contain. Testing for it first avoids demangling most symbols.
  std::string identifier_;
};

}  // namespace regprof
