#pragma once

// The tables that lead from an offset in bytecode or machine code to a place in the source.

#include <cstdint>
#include <optional>
#include <vector>

#include "base/bytes.h"

namespace regprof::v8 {

/// V8's SourcePosition: from bit 0 up, a flag for C++ code, a character's offset plus one, and an inlining id plus one.
struct SourcePosition {
  std::uint64_t bits = 0;

  /// The same place, for one that is in no inlined function.
  [[nodiscard]] SourcePosition inlined_as(std::uint32_t inlining_id) const {
    return {(bits & 0x7fff'ffff) | std::uint64_t{inlining_id + 1} << 31};
  }

  [[nodiscard]] std::optional<std::uint32_t> script_offset() const {
    const auto stored = static_cast<std::uint32_t>(bits >> 1) & 0x3fff'ffff;
    return stored != 0 && (bits & 1) == 0 ? std::optional(stored - 1) : std::nullopt;
  }
  /// None in the function that the code was compiled for.
  [[nodiscard]] std::optional<std::uint32_t> inlining_id() const {
    const auto stored = static_cast<std::uint32_t>(bits >> 31) & 0xffff;
    return stored != 0 ? std::optional(stored - 1) : std::nullopt;
  }
};

/// It holds from its offset up to that of the next row.
struct PositionRow {
  std::int32_t code_offset = 0;
  SourcePosition position;
};

/// In ascending order. An offset of -1 stands for a function's entry.
using PositionTable = std::vector<PositionRow>;

[[nodiscard]] std::optional<PositionTable> decode_position_table(Bytes table, bool has_breakable_flag);

/// The last row that starts at or before `code_offset`. Null if there is none.
[[nodiscard]] const PositionRow* find_row(const PositionTable& table, std::int64_t code_offset);

/// The length of each bytecode: by its operands' scale, which is 1, 2 or 4, and then by its number.
struct BytecodeSizes {
  ByteBuffer table;

  [[nodiscard]] std::size_t count() const { return table.size() / 3; }
};

/// V8's own table, which has no symbol in a stripped file and so is found by how it starts. Empty if it is not there.
[[nodiscard]] BytecodeSizes find_bytecode_sizes(Bytes constants);

/// The table for baseline code, from that of its bytecode. `offset_table` has the length of the code's prologue, and
/// then that of each bytecode's instructions. None if the two do not fit together.
[[nodiscard]] std::optional<PositionTable> baseline_position_table(Bytes offset_table, Bytes bytecode,
                                                                   const BytecodeSizes& sizes,
                                                                   const PositionTable& by_bytecode);

}  // namespace regprof::v8
