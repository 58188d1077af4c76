#pragma once

// What PHP's VM leaves on the native stack.

#include <optional>

#include "runtimes/runtime.h"

namespace regprof::php {

/// Whether opcache's JIT made the code. PCRE's JIT code is in private memory, and this is shared among workers.
[[nodiscard]] bool is_opcache_code(const Module* module);

/// The hybrid VM jumps to JIT code, which then runs in the frame of execute_ex and is left as that is.
[[nodiscard]] std::optional<unwind::JitStep> step_out_of_opcache_code(const unwind::WalkSoFar& walk);

/// The hybrid VM's two global registers.
struct VmRegisters {
  std::uint64_t execute_data = 0;
  std::uint64_t opline = 0;

  bool operator==(const VmRegisters&) const = default;
};

/// As they are in `context.natives[index]`. The functions that it has called may have saved them and used them for
/// other things. None if one of those has no CFI.
[[nodiscard]] std::optional<VmRegisters> vm_registers_at(const ScriptContext& context, std::size_t index);

}  // namespace regprof::php
