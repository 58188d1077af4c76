#pragma once

// Optimized code ends with a row of short exits, each of which calls the deoptimizer. A failed check jumps to one. And
// if the code becomes invalid while it waits in a call, that call's return address is changed to one.

#include "runtimes/v8/compiled_function.h"

namespace regprof::v8 {

/// The offset that a return address had before it was changed to the exit at `exit_offset`.
[[nodiscard]] std::optional<std::uint32_t> original_return_offset(const CompiledFunction& code,
                                                                  std::uint64_t exit_offset, const Layout& layout);

/// A table for code whose only positions are those of its exits. A call gets that of its exit, and all other code gets
/// that of the nearest call or check.
[[nodiscard]] PositionTable positions_by_exits(const CompiledFunction& code,
                                               std::span<const SourcePosition> exit_positions, const Layout& layout);

}  // namespace regprof::v8
