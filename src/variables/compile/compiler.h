#pragma once

#include "variables/compile/names.h"
#include "variables/read_program.h"

namespace regprof {

/// Gives `node` its meaning in one process, by the types in its debug info. Throws MissingName, or UsageError for an
/// expression that those types do not allow. A variable that has no value at the scope's moment is no error.
[[nodiscard]] CompiledExpression compile(const Syntax& syntax, const Syntax::Node& node, const NameScope& scope);

}  // namespace regprof
