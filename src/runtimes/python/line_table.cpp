#include "runtimes/python/line_table.h"

#include "base/byte_reader.h"

namespace regprof::python {
namespace {

constexpr std::int64_t kNoLine = 0;

/// Pairs of bytes: how far the bytecode goes on, and then how far the line does.
std::int64_t line_by_lnotab(const LineTable& table, std::int64_t instruction) {
  std::int64_t line = table.first_line;
  for (ByteReader in(table.bytes); in.remaining() >= 2; line += in.read<std::int8_t>()) {
    instruction -= in.u8();
    if (instruction < 0) return line;
  }
  return table.is_complete ? line : kNoLine;
}

/// Pairs of bytes: the length of a range of bytecode, and how far its line is from the last, or -128 for none.
std::int64_t line_by_ranges(const LineTable& table, std::int64_t instruction) {
  std::int64_t line = table.first_line;
  bool has_started = false;
  for (ByteReader in(table.bytes); in.remaining() >= 2;) {
    instruction -= in.u8();
    const auto change = in.read<std::int8_t>();
    const bool has_line = change != INT8_MIN;
    if (has_line) line += change;
    if (instruction < 0) return has_line || !has_started ? line : kNoLine;
    has_started |= has_line;
  }
  return kNoLine;
}

/// Groups of six bits, the lowest first, with the sign in bit 0.
std::int64_t read_signed_varint(ByteReader& in) {
  std::uint32_t value = 0;
  std::uint8_t byte = 0x40;
  for (unsigned shift = 0; (byte & 0x40) != 0 && shift < 32; shift += 6) {
    byte = in.u8();
    value |= (byte & 0x3fU) << shift;
  }
  return (value & 1) != 0 ? -std::int64_t{value >> 1} : std::int64_t{value >> 1};
}

/// Only an entry's first byte has its top bit set. Then come four bits for its form, and three for how many
/// instructions it covers. The forms that are not named here stay on the line, and add only columns.
std::int64_t line_by_locations(const LineTable& table, std::int64_t instruction) {
  enum Form : std::uint8_t { same_line = 10, two_lines_on = 12, no_columns = 13, long_form = 14, no_location = 15 };
  std::int64_t line = table.first_line;
  bool has_started = false;
  for (ByteReader in(table.bytes); !in.at_end();) {
    const std::uint8_t head = in.u8();
    if ((head & 0x80) == 0) continue;
    const unsigned form = head >> 3 & 0xfU;
    if (form == no_columns || form == long_form) line += read_signed_varint(in);
    if (same_line <= form && form <= two_lines_on) line += form - same_line;
    instruction -= std::int64_t{2} * ((head & 7) + 1);
    if (instruction < 0) return in.ok() && (form != no_location || !has_started) ? line : kNoLine;
    has_started |= form != no_location;
  }
  return kNoLine;
}

}  // namespace

std::uint32_t line_at(const LineTable& table, std::int64_t instruction) {
  std::int64_t line = table.first_line;
  if (instruction >= 0) {
    const auto decode = table.minor >= 11 ? line_by_locations : table.minor == 10 ? line_by_ranges : line_by_lnotab;
    line = decode(table, instruction);
  }
  return line > 0 && line <= INT32_MAX ? static_cast<std::uint32_t>(line) : 0;
}

}  // namespace regprof::python
