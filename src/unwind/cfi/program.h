#pragma once

#include <vector>

#include "unwind/cfi/entries.h"
#include "unwind/step_pool.h"

namespace regprof::unwind {

/// How deep DW_CFA_remember_state may nest. Compilers go one deep.
inline constexpr std::size_t kRememberedStates = 64;
/// Rows in one FDE. The largest interpreter loops have a few thousand.
inline constexpr std::size_t kRowsPerFde = std::size_t{1} << 17;

/// The step that holds from `start` up to the next row. Null from where the FDE cannot be understood.
struct Row {
  ElfAddress start;
  const Step* step;
};

/// Runs an FDE's instructions. The rows are in address order, and the first is at the function's start.
[[nodiscard]] std::vector<Row> compile_fde(const CfiSection& section, const Fde& fde, StepPool& pool);

}  // namespace regprof::unwind
