#pragma once

// V8, which node and Chromium embed. Its built-in functions are part of the program's file, but V8's own assembler made
// them, so no compiler flag gives them unwind tables. They keep frame pointers, as its JIT code does. While it is
// recorded, a node of a known version has its frames read from its heap: see stack_walker.cpp.

#include "runtimes/runtime.h"

namespace regprof::v8 {

[[nodiscard]] const Runtime& runtime();

}  // namespace regprof::v8
