#pragma once

#include "variables/compile/function_scope.h"
#include "variables/compile/place.h"

namespace regprof {

/// Where a parameter or a local variable is at the scope's moment. Unknown if it is optimised out, or has no value yet.
[[nodiscard]] Place place_of_local(const FunctionScope::Declared& declared, const FunctionScope& scope,
                                   ReadProgram& program);

}  // namespace regprof
