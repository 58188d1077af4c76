#pragma once

// .NET. A running runtime is asked for the names of its JIT code through its diagnostics socket, and precompiled code
// is named from its assembly's file. In another tool's recording, both are walked by frame pointer.

#include "runtimes/runtime.h"

namespace regprof::dotnet {

[[nodiscard]] const Runtime& runtime();

}  // namespace regprof::dotnet
