#pragma once

// Go compiles to native code, and runs each goroutine on a small stack of its own. Each OS thread has a system stack
// besides, for the scheduler, cgo and the vDSO. Every binary has a table, pclntab, by which the runtime names and walks
// its own frames, and which stripping leaves in place.

#include "runtimes/runtime.h"

namespace regprof::go {

[[nodiscard]] const Runtime& runtime();

}  // namespace regprof::go
