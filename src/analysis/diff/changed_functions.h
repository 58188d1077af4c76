#pragma once

#include "analysis/diff/diff.h"
#include "analysis/diff/diff_side.h"

namespace regprof {

/// Decides which amount speaks for each function, which functions took the place of others, and which changes are only
/// parts of another's. Then it sorts them. Each function's `self`, `total` and `own` must have been judged.
void rank_changed_functions(std::vector<FunctionChange>& functions, const DiffSide& before, const DiffSide& after,
                            const NoiseModel& noise, Unit unit);

}  // namespace regprof
