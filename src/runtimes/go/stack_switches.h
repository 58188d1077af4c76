#pragma once

// A function that switches stacks has its frame on the stack that it came from, and saves its sp there in that stack's
// `sched` before it moves. So the walk sets sp to the saved value, and takes the function's ordinary step from there.
// A caller is accepted only if it is seen to call that very function: a thread can be between any two instructions of
// a switch, and the same functions also run without switching.

#include <optional>

#include "unwind/runtime_rules.h"

namespace regprof::go {

/// FileRules::leave, for a frame of one of the functions that switch stacks. `step` is what its table says.
[[nodiscard]] std::optional<StackEnd> leave_stack_switch(const unwind::WalkSoFar& walk, const unwind::Step& step);

}  // namespace regprof::go
