#pragma once

#include "variables/compile/place.h"
#include "variables/module_data.h"

namespace regprof {

/// The sampled thread's copy, for a thread-local. That is not known in a 32-bit program.
[[nodiscard]] StepId address_of_global(const Global& global, const PlacedModule& module, ReadProgram& program);

}  // namespace regprof
