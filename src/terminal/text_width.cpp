#include "terminal/text_width.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <clocale>
#include <cwchar>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "query/names.h"

namespace regprof {
namespace {

std::size_t encoded_length(char lead) {
  return static_cast<std::size_t>(std::max(1, std::countl_one(static_cast<unsigned char>(lead))));
}

/// The C library knows the widths, but only in a UTF-8 locale, and the program's own locale is not ours to change.
std::size_t character_width(std::string_view encoding) {
  if (encoding.size() == 1) return 1;
  unsigned code = static_cast<unsigned char>(encoding[0]) & (0x7fU >> encoding.size());
  for (const char next : encoding.substr(1)) code = code << 6 | (static_cast<unsigned char>(next) & 0x3fU);
  static locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t previous = uselocale(utf8);
  const int width = wcwidth(static_cast<wchar_t>(code));
  uselocale(previous);
  return width < 0 ? 1 : static_cast<std::size_t>(width);
}

/// The longest start of `text` that is at most `columns` wide.
std::string_view head_within(std::string_view text, std::size_t columns) {
  std::size_t end = 0;
  while (end < text.size()) {
    const std::string_view character = text.substr(end, encoded_length(text[end]));
    const std::size_t width = character_width(character);
    if (width > columns) break;
    columns -= width;
    end += character.size();
  }
  return text.substr(0, end);
}

}  // namespace

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for (std::size_t at = 0; at < text.size(); at += encoded_length(text[at])) {
    width += character_width(text.substr(at, encoded_length(text[at])));
  }
  return width;
}

std::string clip_end(std::string_view text, std::size_t columns) {
  if (display_width(text) <= columns) return std::string(text);
  return columns == 0 ? "" : std::string(head_within(text, columns - 1)) + "…";
}

std::string clip_middle(std::string_view text, std::size_t columns) {
  const std::size_t width = display_width(text);
  if (width <= columns || columns < 14) return clip_end(text, columns);
  const std::string_view head = head_within(text, columns / 3);
  const std::size_t room = columns - display_width(head) - 1;
  std::string_view tail = text.substr(head_within(text, width - room).size());
  if (display_width(tail) > room) tail.remove_prefix(encoded_length(tail.front()));
  return std::string(head) + "…" + std::string(tail);
}

std::string fit_name(std::string_view name, std::size_t columns) {
  std::string shown;
  for (int level = 0; level <= kShortestAbridgement; ++level) {
    shown = printable(abridged_name(name, level));
    if (display_width(shown) <= columns) return shown;
  }
  const std::string bare = bare_name(name);
  const std::string own = own_name(name);
  for (const std::size_t start : part_starts(bare)) {
    // A column takes at most four bytes, so a longer tail need not be measured.
    if (start == 0 || start > bare.size() - own.size() || (bare.size() - start) / 4 > columns) continue;
    shown = "…" + printable(std::string_view(bare).substr(start - (bare[start - 1] == ':' ? 2 : 1)));
    if (shown.starts_with("….")) shown.erase(std::string_view("…").size(), 1);
    if (display_width(shown) <= columns) return shown;
  }
  return clip_middle(printable(own), columns);
}

std::string fit_text(std::string_view text, std::size_t shared_bytes, std::size_t columns) {
  constexpr std::size_t kLeastDistinctColumns = 4;
  constexpr std::size_t kLeastColumnsForTwoParts = 20;
  const std::string whole = printable(text);
  const std::size_t width = display_width(whole);
  const std::size_t shared = display_width(printable(text.substr(0, shared_bytes)));
  if (width <= columns || shared + kLeastDistinctColumns < columns || columns < kLeastColumnsForTwoParts) {
    return clip_end(whole, columns);
  }
  const std::string_view head = head_within(whole, columns / 2);
  const std::size_t room = columns - display_width(head) - 1;
  // The second part starts a little before the difference, and earlier if the text ends soon after that.
  const std::size_t skipped = std::min(shared - room / 3, width - room + 1);
  return fmt::format("{}…{}", head, clip_end(std::string_view(whole).substr(head_within(whole, skipped).size()), room));
}

std::vector<std::string> wrap_words(std::string_view text, std::size_t columns) {
  std::vector<std::string> words;
  for (const std::string_view word : split(text, ' ')) {
    const bool is_in_command = !words.empty() && std::ranges::count(words.back(), '`') % 2 == 1;
    if (is_in_command && display_width(words.back()) + 1 + display_width(word) <= columns) {
      words.back().append(" ").append(word);
    } else {
      words.emplace_back(word);
    }
  }
  std::vector<std::string> lines;
  for (std::string& word : words) {
    if (lines.empty() || display_width(lines.back()) + 1 + display_width(word) > columns) {
      lines.push_back(std::move(word));
    } else {
      lines.back().append(" ").append(word);
    }
  }
  return lines;
}

}  // namespace regprof
