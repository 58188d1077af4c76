#pragma once

// Where a function's direct jumps and calls lead. Code behind a computed jump is not seen.

#include "elf/symbol_table.h"
#include "model/module.h"

namespace regprof {

[[nodiscard]] bool jumps_back_to_entry(const Module& module, const Symbol& function);
/// Whether it jumps to `other` or calls it, also through the PLT, before it has tested anything.
[[nodiscard]] bool always_goes_on_to(const Module& module, const Symbol& function, const Symbol& other);

}  // namespace regprof
