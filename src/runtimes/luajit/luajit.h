#pragma once

// LuaJIT. Its compiled traces keep no frame pointer and make no frame of their own: they run in the C frame of the
// interpreter that entered them, and lower sp by an amount that only the trace knows.

#include "runtimes/runtime.h"

namespace regprof::luajit {

[[nodiscard]] const Runtime& runtime();

}  // namespace regprof::luajit
