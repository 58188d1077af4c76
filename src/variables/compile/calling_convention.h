#pragma once

#include "variables/compile/function_scope.h"
#include "variables/compile/place.h"

namespace regprof {

/// Where `argN` is at a function's entry or a probe's site. Unknown if the function may not follow its ABI.
[[nodiscard]] Place place_of_argument(std::uint64_t number, const FunctionScope& scope, ReadProgram& program);

/// Where the ABI puts a parameter at its function's entry. DWARF does not say so for a parameter that the prologue
/// stores in the frame, as all are in unoptimised code. Unknown wherever the types leave any doubt.
[[nodiscard]] Place place_of_parameter(const LocalVariable& parameter, const FunctionScope& scope,
                                       ReadProgram& program);

}  // namespace regprof
