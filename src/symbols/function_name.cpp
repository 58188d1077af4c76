#include "symbols/function_name.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "base/text/text.h"
#include "regprof/error.h"
#include "symbols/demangle/demangle.h"

namespace regprof {
namespace {

constexpr std::string_view kIdentifierCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
constexpr std::string_view kAnonymousNamespace = "(anonymous namespace)::";

/// The colon after a module: not one of a "::", nor that of a tag such as "[abi:cxx11]".
std::size_t find_module_colon(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos || text.substr(colon).starts_with("::")) return std::string_view::npos;
  return text.substr(0, colon).ends_with("[abi") ? std::string_view::npos : colon;
}

/// Without ABI tags and anonymous namespaces, and with blanks only between two words.
std::string compact_spelling(std::string_view name) {
  const auto is_in_word = [](char c) { return kIdentifierCharacters.find(c) != std::string_view::npos; };
  std::string compact;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (name.substr(at).starts_with("[abi:")) {
      at = std::min(name.find(']', at), name.size());
    } else if (name.substr(at).starts_with(kAnonymousNamespace)) {
      at += kAnonymousNamespace.size() - 1;
    } else if (name[at] != ' ' ||
               (at + 1 < name.size() && !compact.empty() && is_in_word(compact.back()) && is_in_word(name[at + 1]))) {
      compact += name[at];
    }
  }
  return compact;
}

/// The function's unqualified name, which its mangled symbol must contain. Empty where mangling abbreviates it, as for
/// operators and std::string's constructors.
std::string last_identifier(std::string_view name) {
  if (name.starts_with("std::") || name.find("operator") != std::string_view::npos) return {};
  const std::string_view plain = name.substr(0, name.find_first_of("(<["));
  return std::string(plain.substr(plain.find_last_not_of(kIdentifierCharacters) + 1));
}

/// What follows the bracketed group at the start of `text`; all of it if there is none.
std::string_view after_group(std::string_view text, char open, char close) {
  std::size_t depth = 0;
  for (std::size_t at = 0; text.starts_with(open) && at < text.size(); ++at) {
    if (text[at] == open) ++depth;
    if (text[at] == close && --depth == 0) return text.substr(at + 1);
  }
  return text;
}

/// Whether `demangled` is `name` with no more than a return type, template arguments, parameters and qualifiers added.
bool is_full_spelling_of(std::string_view demangled, std::string_view name) {
  std::ptrdiff_t depth = 0;
  for (std::size_t at = 0; at < demangled.size(); ++at) {
    const bool starts_name =
        at == 0 || (depth == 0 && std::string_view(" *&>").find(demangled[at - 1]) != std::string_view::npos &&
                    !demangled.substr(0, at).ends_with("operator "));
    if (starts_name && demangled.substr(at).starts_with(name)) {
      std::string_view rest = demangled.substr(at + name.size());
      if (!name.ends_with(')')) rest = after_group(rest, '<', '>');
      if (name.ends_with(')') || rest.starts_with('('))
        rest = after_group(rest, '(', ')');
      else if (!rest.empty())
        continue;
      if (rest.starts_with("const")) rest.remove_prefix(5);
      if (rest.find_first_not_of('&') == std::string_view::npos) return true;
    }
    if (demangled[at] == '<' || demangled[at] == '(') ++depth;
    if (demangled[at] == '>' || demangled[at] == ')') --depth;
  }
  return false;
}

/// A .cold or .part clone is only a piece of a function. It is entered from the function itself, or from where the
/// function's start was inlined, so an entry to it is not a call.
bool is_part_of_function(std::string_view suffix) {
  return suffix.find(".cold") != std::string_view::npos || suffix.find(".part") != std::string_view::npos;
}

}  // namespace

FunctionName::FunctionName(std::string_view typed) : typed_(trim(typed)) {
  std::string_view rest = typed_;
  if (const std::size_t colon = find_module_colon(rest); colon != std::string_view::npos) {
    module_ = trim(rest.substr(0, colon));
    rest.remove_prefix(colon + 1);
  }
  if (const std::size_t at = rest.find('@'); at != std::string_view::npos) {
    version_ = rest.substr(rest.rfind('@') + 1);
    rest = rest.substr(0, at);
  }
  if (rest.starts_with("::")) rest.remove_prefix(2);
  name_ = trim(rest);
  if (name_.empty()) {
    throw UsageError(fmt::format("'{}' does not name a function", typed),
                     "Write a name such as malloc, 'Parser::next(int)' or libc:memcpy.");
  }
  compact_name_ = compact_spelling(name_);
  identifier_ = last_identifier(compact_name_);

  // The kernel shows a mapped file by its real path.
  std::array<char, PATH_MAX> real{};
  if (module_.find('/') != std::string::npos && realpath(module_.c_str(), real.data()) != nullptr)
    module_ = real.data();
}

bool FunctionName::matches_module(std::string_view path) const {
  if (module_.empty() || path == module_) return true;
  const std::string_view file = base_name(path);
  if (!file.starts_with(module_)) return false;
  const std::string_view rest = file.substr(module_.size());
  const bool version_follows =
      rest.size() > 1 && (rest[0] == '.' || rest[0] == '-') && rest[1] >= '0' && rest[1] <= '9';
  return rest.empty() || rest.starts_with(".so") || version_follows;
}

bool FunctionName::matches_symbol(std::string_view symbol) const {
  if (symbol == name_) return true;
  if (symbol.find(identifier_) == std::string_view::npos) return false;
  const std::string_view original = without_clone_suffix(symbol);
  if (is_part_of_function(symbol.substr(original.size()))) return false;
  const bool is_mangled = symbol.starts_with("_Z") || symbol.starts_with("_R");
  return original == name_ || (is_mangled && is_full_spelling_of(compact_spelling(demangle(original)), compact_name_));
}

}  // namespace regprof
