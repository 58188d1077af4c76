#include "base/text/escape.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace regprof {
namespace {

struct Character {
  char32_t code;
  std::string_view encoding;
};

constexpr Character kReplacement{0xfffd, "\xef\xbf\xbd"};

Character take_character(std::string_view& text) {
  constexpr std::array<char32_t, 5> kSmallestCode{0, 0, 0x80, 0x800, 0x10000};
  const std::string_view whole = text;
  const auto lead = static_cast<unsigned char>(whole[0]);
  text.remove_prefix(1);
  if (lead < 0x80) return {lead, whole.substr(0, 1)};

  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > whole.size()) return kReplacement;
  char32_t code = lead & (0x7fU >> length);
  for (const char next : whole.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return kReplacement;
    code = code << 6 | (static_cast<unsigned char>(next) & 0x3fU);
  }
  if (code < kSmallestCode[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return kReplacement;
  text = whole.substr(length);
  // XML forbids these two, and no name needs them.
  return code == 0xfffe || code == 0xffff ? kReplacement : Character{code, whole.substr(0, length)};
}

bool is_control(char32_t code) { return code < 0x20 || (code >= 0x7f && code < 0xa0); }

/// These break a line, or change the order in which the text after them is drawn, and so could disguise a row.
bool moves_other_text(char32_t code) {
  return code == 0x61c || code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

/// No format escapes these characters, and nearly all text is made of them.
constexpr auto is_plain = [](char c) { return c >= '(' && c <= '~' && c != '<' && c != '>' && c != '\\'; };

/// `escape` appends a character's stand-in and returns true, or leaves the character as it is.
template <class Escape>
std::string rewrite(std::string_view text, Escape escape) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto plain = static_cast<std::size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
    result += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const Character character = take_character(text);
    if (!escape(character.code, result)) result += character.encoding;
  }
  return result;
}

bool escape_control(char32_t code, std::string& result) {
  if (is_control(code)) result += fmt::format("\\x{:02x}", std::uint32_t{code});
  if (moves_other_text(code)) result += fmt::format("\\u{:04x}", std::uint32_t{code});
  return is_control(code) || moves_other_text(code);
}

bool escape_for_json(char32_t code, std::string& result) {
  if (code == '"' || code == '\\') {
    result += {'\\', static_cast<char>(code)};
  } else if (is_control(code) || code == '<' || moves_other_text(code)) {
    result += fmt::format("\\u{:04x}", std::uint32_t{code});
  } else {
    return false;
  }
  return true;
}

bool escape_for_xml(char32_t code, std::string& result) {
  switch (code) {
    case '<': result += "&lt;"; return true;
    case '>': result += "&gt;"; return true;
    case '&': result += "&amp;"; return true;
    case '"': result += "&quot;"; return true;
    case '\'': result += "&#39;"; return true;
    default: return escape_control(code, result);
  }
}

}  // namespace

bool needs_no_escapes(std::string_view text) { return std::ranges::all_of(text, is_plain); }

std::string valid_utf8(std::string_view text) {
  return rewrite(text, [](char32_t, std::string&) { return false; });
}
std::string printable(std::string_view text) { return rewrite(text, escape_control); }
std::string json_text(std::string_view text) { return rewrite(text, escape_for_json); }
std::string xml_text(std::string_view text) { return rewrite(text, escape_for_xml); }

}  // namespace regprof
