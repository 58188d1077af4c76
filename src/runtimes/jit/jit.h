#pragma once

// Any runtime that makes code in memory and keeps frame pointers in it, as V8 does. Its names come from the perf map
// or the jitdump that it writes, which symbols/jit/ reads.

#include "runtimes/runtime.h"

namespace regprof::jit {

[[nodiscard]] const Runtime& runtime();

}  // namespace regprof::jit
