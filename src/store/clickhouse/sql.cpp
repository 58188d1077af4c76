#include "store/clickhouse/sql.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>

namespace regprof::store {

std::string sql_text(std::string_view text) {
  std::string literal = "'";
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    literal += absl::ascii_isalnum(byte) || byte == '_' ? std::string(1, character) : fmt::format("\\x{:02X}", byte);
  }
  return literal + "'";
}

std::string sql_matches(std::string_view expression, std::string_view pattern) {
  if (pattern.find_first_of("*?") == std::string_view::npos)
    return fmt::format("{} = {}", expression, sql_text(pattern));
  // LIKE reads UTF-8, and a name can be any bytes. In hex, a regular expression sees exactly those.
  std::string regex;
  for (const char character : pattern) {
    if (character == '*') {
      regex += "(?:..)*";
    } else {
      regex += character == '?' ? ".." : fmt::format("{:02X}", static_cast<unsigned char>(character));
    }
  }
  // The prefix is for old servers, on which an empty text matches nothing.
  return fmt::format("match(concat('=', hex({})), '^={}$')", expression, regex);
}

std::string sql_id_set(std::span<const ContentId> ids) {
  // One string is one node of the syntax tree, whose size is limited too.
  return fmt::format("(SELECT toUInt64(arrayJoin(splitByChar(',', '{}'))))", absl::StrJoin(ids, ","));
}

std::string sql_time(std::uint64_t seconds) {
  return fmt::format("toDateTime({})", std::min<std::uint64_t>(seconds, UINT32_MAX));
}

}  // namespace regprof::store
