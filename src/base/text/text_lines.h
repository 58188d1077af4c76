#pragma once

#include <string_view>

#include "base/text/text.h"

namespace regprof {

/// Visits what `lines_of` would return, without building the list: symbol files have hundreds of thousands of lines.
template <class Visit>
void for_each_line(std::string_view text, Visit visit) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const char separator = text.find('\n') != std::string_view::npos ? '\n' : '\r';
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(separator), text.size());
    if (const std::string_view line = trim(text.substr(0, length)); !line.empty()) visit(line);
    text.remove_prefix(std::min(length + 1, text.size()));
  }
}

}  // namespace regprof
