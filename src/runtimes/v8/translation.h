#pragma once

// A translation tells the deoptimizer which interpreted frames an exit of optimized code stands for. It is a row of
// opcodes: one for each frame, and after it one for each of that frame's values. Where a translation repeats an earlier
// one, a single byte says for how many opcodes.

#include <optional>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace regprof::v8 {

struct TranslatedFrame {
  /// The index of its SharedFunctionInfo among the code's literals.
  std::int32_t literal = 0;
  std::int32_t bytecode_offset = 0;
};

/// The frames of the translation at `start`, outermost first. `operand_counts` has a digit for each opcode.
[[nodiscard]] std::optional<std::vector<TranslatedFrame>> read_translation(Bytes translations, std::uint64_t start,
                                                                           std::string_view operand_counts);

}  // namespace regprof::v8
