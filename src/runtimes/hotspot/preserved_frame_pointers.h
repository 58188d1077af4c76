#pragma once

// For a VM whose tables cannot be read, as in perf's recordings. With -XX:+PreserveFramePointer its compiled methods
// keep a chain of frame pointers, but make their frames in an order of their own, and its stubs make none.

#include "unwind/runtime_rules.h"

namespace regprof::hotspot {

/// None where the frame pointer serves.
[[nodiscard]] std::optional<unwind::JitStep> step_without_tables(const unwind::WalkSoFar& walk);

}  // namespace regprof::hotspot
