#include "query/names.h"

#include <algorithm>

#include "base/text/text.h"
#include "model/location.h"

namespace regprof {
namespace {

bool matches_last_parts(std::string_view pattern, std::string_view bare) {
  // A leading star covers the first parts anyway.
  if (pattern.starts_with('*')) return wildcard_matches(pattern, bare);
  const auto matches_from = [&](std::size_t start) { return wildcard_matches(pattern, bare.substr(start)); };
  // These also count inside brackets and after blanks, as in "thunk to a::b".
  for (std::size_t scope = bare.find("::"); scope != std::string_view::npos; scope = bare.find("::", scope + 2)) {
    if (matches_from(scope + 2)) return true;
  }
  return std::ranges::any_of(part_starts(bare), matches_from);
}

}  // namespace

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

bool module_matches(std::string_view pattern, std::string_view path, ModuleKind kind) {
  return wildcard_matches(pattern, path) || wildcard_matches(pattern, base_name(path)) ||
         path_ends_with(path, pattern) || (kind == ModuleKind::kernel && pattern == "[kernel]");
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
  return matches_last_parts(pattern, bare) ||
         (name.find('<') != std::string_view::npos && matches_last_parts(pattern, bare_name_with_trait(name)));
}

}  // namespace regprof
