#include "runtimes/python/source_scopes.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <utility>

#include "base/text/text.h"

namespace regprof::python {
namespace {

/// One statement, which brackets, strings and backslashes can spread over several lines.
struct LogicalLine {
  std::size_t indent = 0;
  std::string_view text;
  std::uint32_t first = 0;
  std::uint32_t last = 0;
};

/// Just past the string whose opening quote is at `start`.
std::size_t end_of_string(std::string_view source, std::size_t start) {
  const std::string triple(3, source[start]);
  const std::string_view quote = source.substr(start, source.substr(start).starts_with(triple) ? 3 : 1);
  for (std::size_t at = start + quote.size(); at < source.size(); at += source[at] == '\\' ? 2U : 1U) {
    if (source.substr(at).starts_with(quote)) return at + quote.size();
  }
  return source.size();
}

/// Where the logical line that starts `source` has its newline.
std::size_t end_of_logical_line(std::string_view source) {
  int depth = 0;
  for (std::size_t at = 0; at < source.size();) {
    const char next = source[at];
    if (next == '\n' && depth <= 0) return at;
    if (next == '(' || next == '[' || next == '{') ++depth;
    if (next == ')' || next == ']' || next == '}') --depth;
    if (next == '"' || next == '\'') {
      at = end_of_string(source, at);
    } else if (next == '#') {
      at = source.find('\n', at);
    } else {
      at += next == '\\' ? 2U : 1U;
    }
  }
  return source.size();
}

std::vector<LogicalLine> logical_lines(std::string_view source) {
  std::vector<LogicalLine> lines;
  for (std::uint32_t number = 1; !source.empty();) {
    const std::string_view whole = source.substr(0, end_of_logical_line(source));
    source.remove_prefix(std::min(whole.size() + 1, source.size()));
    const std::uint32_t last = number + static_cast<std::uint32_t>(std::ranges::count(whole, '\n'));
    const std::size_t indent = whole.find_first_not_of(" \t\f");
    if (indent != std::string_view::npos && whole[indent] != '#')
      lines.push_back({indent, whole.substr(indent), number, last});
    number = last + 1;
  }
  return lines;
}

}  // namespace

SourceScopes::SourceScopes(std::string_view source) {
  // Python itself allows no deeper nesting.
  constexpr std::size_t kMostIndents = 100;
  if (source.starts_with("\xef\xbb\xbf")) source.remove_prefix(3);
  const std::string text =
      absl::StrReplaceAll(absl::string_view(source.data(), source.size()), {{"\r\n", "\n"}, {"\r", "\n"}});
  // The indent and the index from 1 of each scope that is open.
  std::vector<std::pair<std::size_t, std::size_t>> open;
  std::uint32_t decorator_line = 0;
  for (const LogicalLine& line : logical_lines(text)) {
    while (!open.empty() && open.back().first >= line.indent) open.pop_back();
    for (const auto& [indent, scope] : open) scopes_[scope - 1].last_line = line.last;
    if (line.text.starts_with('@')) {
      if (decorator_line == 0) decorator_line = line.first;
      continue;
    }
    const std::uint32_t first_line = decorator_line != 0 ? std::exchange(decorator_line, 0) : line.first;
    std::string_view rest = line.text;
    std::string_view keyword = take_word(rest);
    if (keyword == "async") keyword = take_word(rest);
    if ((keyword != "def" && keyword != "class") || open.size() == kMostIndents) continue;
    scopes_.push_back({std::string(rest.substr(0, rest.find_first_of("(: \t"))), open.empty() ? 0 : open.back().second,
                       keyword == "def", first_line, line.last, line.last});
    open.emplace_back(line.indent, scopes_.size());
  }
}

std::string SourceScopes::qualify(std::string_view name, std::uint32_t first_line) const {
  // The last scope that starts by that line is the definition itself, or the one around it is among its ancestors.
  auto index =
      static_cast<std::size_t>(std::ranges::upper_bound(scopes_, first_line, {}, &Scope::first_line) - scopes_.begin());
  if (index == 0 || name == "<module>") return std::string(name);
  if (!name.starts_with('<')) {
    const Scope& scope = scopes_[index - 1];
    const bool is_definition = scope.name == name && first_line <= scope.header_line;
    return (is_definition ? prefix_inside(scope.parent) : "") + std::string(name);
  }
  while (index != 0 && (first_line <= scopes_[index - 1].header_line || scopes_[index - 1].last_line < first_line)) {
    index = scopes_[index - 1].parent;
  }
  return prefix_inside(index) + std::string(name);
}

std::string SourceScopes::prefix_inside(std::size_t scope) const {
  if (scope == 0) return {};
  const Scope& inner = scopes_[scope - 1];
  return prefix_inside(inner.parent) + inner.name + (inner.is_function ? ".<locals>." : ".");
}

}  // namespace regprof::python
