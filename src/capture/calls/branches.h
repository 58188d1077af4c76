#pragma once

// Where a function's direct jumps and calls lead. Code behind a computed jump is not seen.

#include "binary/module.h"
#include "binary/symbol_table.h"

namespace regprof {

[[nodiscard]] bool jumps_back_to_entry(const Module& module, const Symbol& function);
/// By a jump or a call, also through the PLT.
[[nodiscard]] bool passes_control_to(const Module& module, const Symbol& function, const Symbol& other);

}  // namespace regprof
