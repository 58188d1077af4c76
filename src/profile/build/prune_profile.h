#pragma once

#include <vector>

#include "profile/profile.h"

namespace regprof {

/// Works out `counts` and the events' sums from the rows, for a profile that was not built from samples. A row's
/// samples are taken to weigh the same, and to have the mode of their leaf.
void sum_up_rows(Profile& profile);

/// Leaves only the rows that `is_kept` marks, and only the threads, labels, stacks and names that they use. The other
/// rows' samples count as filtered out. The timeline is dropped.
void keep_rows(Profile& profile, const std::vector<bool>& is_kept);

/// Charges inlined code to the function that holds it. Frames can then be equal, until the profile is merged.
void drop_inlined_calls(Profile& profile);

}  // namespace regprof
