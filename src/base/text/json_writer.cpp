#include "base/text/json_writer.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

#include "base/text/escape.h"

namespace regprof {

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  out_.write(':');
  if (spacing_ == Spacing::spaced) out_.write(' ');
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::value(EncodedJson encoded) {
  write_separator();
  out_.write(encoded.text);
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  write_separator();
  out_.write('"');
  if (needs_no_escapes(text)) {
    out_.write(text);
  } else {
    out_.write(json_text(text));
  }
  out_.write('"');
  return *this;
}

JsonWriter& JsonWriter::value(JsonHex number) {
  std::array<char, 20> text{'"', '0', 'x'};
  char* end = std::to_chars(&text[3], &text.back(), number.value, 16).ptr;
  *end++ = '"';
  return value(EncodedJson{{text.data(), end}});
}

JsonWriter& JsonWriter::write_number(std::int64_t number) {
  const fmt::format_int digits(number);
  return value(EncodedJson{{digits.data(), digits.size()}});
}

JsonWriter& JsonWriter::write_number(std::uint64_t number) {
  const fmt::format_int digits(number);
  return value(EncodedJson{{digits.data(), digits.size()}});
}

JsonWriter& JsonWriter::write_number(double number) {
  if (!std::isfinite(number)) return value(nullptr);
  write_separator();
  out_.print("{}", number);
  return *this;
}

JsonWriter& JsonWriter::break_line(std::size_t indent) {
  pending_indent_ = indent;
  return *this;
}

void JsonWriter::end_line() {
  out_.write('\n');
  needs_comma_ = false;
}

JsonWriter& JsonWriter::open(char bracket) {
  write_separator();
  out_.write(bracket);
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  if (pending_indent_) write_pending_break();
  out_.write(bracket);
  needs_comma_ = true;
  return *this;
}

void JsonWriter::write_separator() {
  if (needs_comma_) out_.write(',');
  if (pending_indent_) {
    write_pending_break();
  } else if (needs_comma_ && spacing_ == Spacing::spaced) {
    out_.write(' ');
  }
  needs_comma_ = true;
}

void JsonWriter::write_pending_break() {
  out_.print("\n{:{}}", "", pending_indent_.value_or(0));
  pending_indent_.reset();
}

}  // namespace regprof
