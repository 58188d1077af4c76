#pragma once

#include <optional>

#include "base/bytes.h"

namespace regprof::unwind {

class FrameState;

/// Operations that one DWARF expression may run, and values on its stack. Real ones use about ten and three.
inline constexpr std::size_t kExpressionSteps = 1000;
inline constexpr std::size_t kExpressionDepth = 64;

/// The expression whose length field is at `offset`. Empty if it does not fit in the section.
[[nodiscard]] Bytes expression_at(Bytes section, std::uint64_t offset);

/// None if the expression is malformed, runs too long, or needs a register or memory that the sample lacks.
[[nodiscard]] std::optional<std::uint64_t> evaluate_expression(Bytes code, FrameState& frame,
                                                               std::optional<std::uint64_t> first_value);

}  // namespace regprof::unwind
