#pragma once

// Where a function's direct jumps and calls lead. Code behind a computed jump is not seen.

#include <set>

#include "elf/symbol_table.h"
#include "model/module.h"

namespace regprof {

[[nodiscard]] bool jumps_back_to_entry(const Module& module, const Symbol& function);
/// The addresses that it jumps to or calls before its first conditional branch.
[[nodiscard]] std::set<ElfAddress> unconditional_targets(const Module& module, const Symbol& function);

}  // namespace regprof
