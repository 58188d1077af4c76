#include "query/names.h"

#include <algorithm>
#include <array>

#include "model/location.h"

namespace regprof {
namespace {

constexpr std::string_view kAnonymous = "(anonymous namespace)";

bool is_identifier_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// The length of the token at `at` if it only looks like brackets, as "operator<<" does. Else zero.
std::size_t false_brackets_at(std::string_view name, std::size_t at) {
  const std::string_view rest = name.substr(at);
  if (rest.starts_with(kAnonymous)) return kAnonymous.size();
  if (rest.starts_with("->")) return 2;
  if (!rest.starts_with("operator") || (at > 0 && is_identifier_character(name[at - 1]))) return 0;
  constexpr std::array<std::string_view, 12> kSymbols{"()", "<=>", "<<=", ">>=", "->*", "<<",
                                                      ">>", "<=",  ">=",  "->",  "<",   ">"};
  const auto symbol = std::ranges::find_if(kSymbols, [&](std::string_view s) { return rest.substr(8).starts_with(s); });
  return symbol == kSymbols.end() ? 0 : 8 + symbol->size();
}

/// Replaces each outermost group in `brackets` by `stand_in`. A group that begins a name or follows a dot is part of
/// the name, as in Rust's "<T as Trait>::f" and Go's "main.(*T).f". A name whose brackets do not pair stays as it is.
std::string replace_groups(std::string_view name, std::string_view brackets, std::string_view stand_in) {
  std::string result;
  std::size_t depth = 0;
  std::size_t kept_depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const char c = name[at];
    if (const std::size_t length = false_brackets_at(name, at)) {
      if (depth == 0) result += name.substr(at, length);
      at += length - 1;
    } else if (c == brackets[0] && depth == 0 && (at == 0 || name[at - 1] == '.')) {
      ++kept_depth;
      result += c;
    } else if (c == brackets[0]) {
      if (depth++ == 0)
        result += at + 1 < name.size() && name[at + 1] == brackets[1] && !stand_in.empty() ? brackets : stand_in;
    } else if (c == brackets[1] && depth > 0) {
      --depth;
    } else if (c == brackets[1] && kept_depth-- == 0) {
      return std::string(name);
    } else if (depth == 0) {
      result += c;
    }
  }
  return depth == 0 ? result : std::string(name);
}

std::string_view without_qualifiers(std::string_view name) {
  for (const std::string_view qualifier : {" &&", " &", " volatile", " const", " "}) {
    if (name.ends_with(qualifier)) name.remove_suffix(qualifier.size());
  }
  return name;
}

/// Only a template's demangled name has a return type. That ends at the last space before the qualified name.
std::string_view without_return_type(std::string_view name) {
  std::size_t start = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const std::string_view rest = name.substr(at);
    if (rest.starts_with(kAnonymous)) {
      at += kAnonymous.size() - 1;
    } else if (rest.starts_with("operator") || rest.starts_with(" const::") || rest.front() == '{') {
      break;
    } else if (rest.front() == ' ') {
      start = at + 1;
    }
  }
  return name.substr(start);
}

}  // namespace

std::string bare_name(std::string_view name) {
  name = name.substr(0, name.find(kFoldedMark));
  const std::string untemplated = replace_groups(name, "<>", "");
  const std::string plain = replace_groups(untemplated, "()", "");
  const bool has_return_type = untemplated != name && plain != untemplated && !name.starts_with('<');
  const std::string_view qualified = without_qualifiers(plain);
  const std::string_view bare = has_return_type ? without_return_type(qualified) : qualified;
  return std::string(bare.empty() ? name : bare);
}

std::string abridged_name(std::string_view name, int level) {
  switch (level) {
    case 0: return std::string(name);
    case 1: return replace_groups(name, "()", "(…)");
    case 2: return replace_groups(replace_groups(name, "<>", "<…>"), "()", "(…)");
    default: return bare_name(name);
  }
}

bool wildcard_matches(std::string_view pattern, std::string_view text) {
  std::size_t at_pattern = 0;
  std::size_t last_star = std::string_view::npos;
  std::size_t star_covers_to = 0;
  for (std::size_t at_text = 0; at_text < text.size();) {
    const bool has_more = at_pattern < pattern.size();
    if (has_more && pattern[at_pattern] == '*') {
      last_star = at_pattern++;
      star_covers_to = at_text;
    } else if (has_more && (pattern[at_pattern] == '?' || pattern[at_pattern] == text[at_text])) {
      ++at_pattern;
      ++at_text;
    } else if (last_star != std::string_view::npos) {
      at_pattern = last_star + 1;
      at_text = ++star_covers_to;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at_pattern) == std::string_view::npos;
}

bool path_ends_with(std::string_view path, std::string_view end) {
  return path.ends_with(end) && (path.size() == end.size() || path[path.size() - end.size() - 1] == '/');
}

bool script_function_matches(std::string_view pattern, std::string_view name, std::string_view file) {
  if (const std::size_t mark = pattern.find(kFileMark); mark != std::string_view::npos && pattern.ends_with(']')) {
    const std::string_view end = pattern.substr(0, pattern.size() - 1).substr(mark + kFileMark.size());
    if (!path_ends_with(file, end)) return false;
    pattern = pattern.substr(0, mark);
  }
  // A name such as "block in Cart#add" or "[task app.main]" is not that of the function which it mentions.
  const bool has_scopes = name.find(' ') == std::string_view::npos;
  while (!wildcard_matches(pattern, name)) {
    const std::size_t scope = name.find_first_of(".#:\\");
    if (scope == std::string_view::npos || !has_scopes) return false;
    name.remove_prefix(scope + 1);
  }
  return true;
}

bool function_matches(std::string_view pattern, std::string_view name) {
  if (wildcard_matches(pattern, name)) return true;
  if (const std::size_t mark = name.find(kFoldedMark); mark != std::string_view::npos && name.ends_with(']')) {
    const std::string_view others = name.substr(mark + kFoldedMark.size());
    const std::string_view other = others.substr(0, std::min(others.rfind(" and "), others.size() - 1));
    return function_matches(pattern, name.substr(0, mark)) ||
           (other.find(kFoldedMark) == std::string_view::npos && function_matches(pattern, other));
  }
  const std::string bare = bare_name(name);
  for (std::string_view tail = bare; !wildcard_matches(pattern, tail);) {
    const std::size_t scope = tail.find("::");
    if (scope == std::string_view::npos || pattern.starts_with('*')) return false;
    tail.remove_prefix(scope + 2);
  }
  return true;
}

}  // namespace regprof
