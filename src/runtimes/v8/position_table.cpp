#include "runtimes/v8/position_table.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/byte_reader.h"

namespace regprof::v8 {
namespace {

constexpr std::int64_t kLargestOffset = std::numeric_limits<std::int32_t>::max();

/// With its prefix, if it has one. Zero if there is no such bytecode.
std::size_t bytecode_length(Bytes rest, const BytecodeSizes& sizes) {
  // The first four are prefixes: Wide, ExtraWide, and the debugger's forms of those.
  constexpr std::size_t kPrefixes = 4;
  if (rest.empty()) return 0;
  const auto first = std::to_integer<std::size_t>(rest[0]);
  const std::size_t prefix_bytes = first < kPrefixes && rest.size() > 1 ? 1 : 0;
  const std::size_t scale = prefix_bytes != 0 ? 1 + first % 2 : 0;
  const auto number = std::to_integer<std::size_t>(rest[prefix_bytes]);
  if (number >= sizes.count()) return 0;
  return prefix_bytes + std::to_integer<std::size_t>(sizes.table[scale * sizes.count() + number]);
}

}  // namespace

std::optional<PositionTable> decode_position_table(Bytes table, bool has_breakable_flag) {
  PositionTable rows;
  ByteReader in(table);
  std::int64_t offset = -1;
  std::uint64_t position = 0;
  while (!in.at_end()) {
    const std::uint64_t distance = in.uleb128() >> (has_breakable_flag ? 2 : 1);
    const std::uint64_t zigzag = in.uleb128();
    if (!in.ok() || distance > static_cast<std::uint64_t>(kLargestOffset - offset)) return std::nullopt;
    offset += static_cast<std::int64_t>(distance);
    position += (zigzag >> 1) ^ -(zigzag & 1);
    rows.push_back({static_cast<std::int32_t>(offset), {position}});
  }
  return rows;
}

const PositionRow* find_row(const PositionTable& table, std::int64_t code_offset) {
  const auto after = std::ranges::upper_bound(table, code_offset, {},
                                              [](const PositionRow& row) { return std::int64_t{row.code_offset}; });
  return after != table.begin() ? &*std::prev(after) : nullptr;
}

BytecodeSizes find_bytecode_sizes(Bytes constants) {
  // The four prefixes, and DebugBreak0 to DebugBreak6, at the first two scales.
  constexpr std::string_view kSingle = "\1\1\1\1\1\2\3\4\5\5\6";
  constexpr std::string_view kDouble = "\1\1\1\1\1\3\5\7\11\7\11";
  constexpr std::size_t kMostBytecodes = 256;
  const std::string_view text = text_of(constants);
  if (text.empty()) return {};
  const auto* found = static_cast<const char*>(memmem(text.data(), text.size(), kSingle.data(), kSingle.size()));
  if (found == nullptr) return {};
  const Bytes table = constants.subspan(static_cast<std::size_t>(found - text.data()));
  const std::size_t count = text_of(table).substr(0, kMostBytecodes + kDouble.size()).find(kDouble);
  if (count == std::string_view::npos || 3 * count > table.size()) return {};
  return {ByteBuffer(table.begin(), table.begin() + static_cast<std::ptrdiff_t>(3 * count))};
}

std::optional<PositionTable> baseline_position_table(Bytes offset_table, Bytes bytecode, const BytecodeSizes& sizes,
                                                     const PositionTable& by_bytecode) {
  PositionTable rows;
  const PositionRow* previous = nullptr;
  std::uint64_t code_offset = 0;
  const auto add_row = [&](std::int64_t bytecode_offset) {
    const PositionRow* row = find_row(by_bytecode, bytecode_offset);
    if (row != previous) rows.push_back({static_cast<std::int32_t>(code_offset), row->position});
    previous = row;
  };
  ByteReader lengths(offset_table);
  add_row(-1);
  for (std::size_t at = 0; at < bytecode.size();) {
    const std::uint64_t code_bytes = lengths.uleb128();
    const std::size_t length = bytecode_length(bytecode.subspan(at), sizes);
    if (!lengths.ok() || length == 0 || code_bytes > kLargestOffset - code_offset) return std::nullopt;
    code_offset += code_bytes;
    add_row(static_cast<std::int64_t>(at));
    at += length;
  }
  lengths.uleb128();
  return lengths.ok() && lengths.at_end() ? std::optional(std::move(rows)) : std::nullopt;
}

}  // namespace regprof::v8
