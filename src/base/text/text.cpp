#include "base/text/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <charconv>
#include <numeric>

namespace regprof {
namespace {

/// Debian 12's Abseil has a string_view of its own, which the standard one does not convert to.
absl::string_view to_absl(std::string_view text) { return {text.data(), text.size()}; }

std::optional<std::uint64_t> parse_digits(std::string_view text, int base) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

bool has_hex_prefix(std::string_view text) { return text.starts_with("0x") || text.starts_with("0X"); }

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char character : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (character == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) { return absl::AsciiStrToLower(to_absl(text)); }

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(separator), text.size());
    if (const std::string_view piece = trim(text.substr(0, length)); !piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return pieces;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  return split(text, text.find('\n') == std::string_view::npos ? '\r' : '\n');
}

std::string_view take_word(std::string_view& text) {
  const auto is_blank = [](char character) { return character == ' ' || character == '\t' || character == '\n'; };
  const auto* const start = std::find_if_not(text.begin(), text.end(), is_blank);
  const auto* const end = std::find_if(start, text.end(), is_blank);
  text = {std::find_if_not(end, text.end(), is_blank), text.end()};
  return {start, end};
}

std::optional<std::uint64_t> parse_hex(std::string_view text) {
  return parse_digits(has_hex_prefix(text) ? text.substr(2) : text, 16);
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
  return has_hex_prefix(text) ? parse_hex(text) : parse_digits(text, 10);
}

std::string join(std::span<const std::string_view> words, std::string_view separator) {
  return absl::StrJoin(words, to_absl(separator), [](std::string* text, std::string_view word) { *text += word; });
}

std::string join(std::span<const std::string> words, std::string_view separator) {
  return absl::StrJoin(words, to_absl(separator));
}

std::vector<std::string_view> nearest_names(std::string_view typed, std::span<const std::string_view> candidates,
                                            std::size_t most) {
  const std::string wanted = lower_case(typed);
  const std::size_t tolerance = std::max<std::size_t>(2, wanted.size() / 3);
  std::vector<std::pair<std::size_t, std::string_view>> ranked;
  for (const std::string_view candidate : candidates) {
    const std::string offered = lower_case(candidate);
    const std::size_t length_gap = std::max(offered.size(), wanted.size()) - std::min(offered.size(), wanted.size());
    if (wanted.size() >= 3 && offered.find(wanted) != std::string::npos) {
      ranked.emplace_back(length_gap, candidate);
    } else if (length_gap <= tolerance) {
      const std::size_t distance = edit_distance(wanted, offered);
      if (distance <= tolerance) ranked.emplace_back(distance, candidate);
    }
  }
  std::sort(ranked.begin(), ranked.end());
  ranked.erase(std::unique(ranked.begin(), ranked.end()), ranked.end());
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < std::min(most, ranked.size()); ++i) names.push_back(ranked[i].second);
  return names;
}

}  // namespace regprof
