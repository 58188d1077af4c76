#pragma once

#include "base/bytes.h"

namespace regprof::python {

/// A code object's map from bytecode to lines.
struct LineTable {
  /// Its encoding changed in 3.10 and in 3.11.
  std::uint32_t minor = 0;
  std::int64_t first_line = 0;
  Bytes bytes;
  /// False if `bytes` is only the start of it.
  bool is_complete = true;
};

/// The line of the instruction at that byte offset. A frame that has not started is on its first line. Zero for an
/// instruction that the compiler added and gave no line.
[[nodiscard]] std::uint32_t line_at(const LineTable& table, std::int64_t instruction);

}  // namespace regprof::python
