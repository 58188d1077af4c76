#pragma once

// .NET. Its JIT code and its precompiled files keep frame pointers, so all that it needs is to be told to name them.

#include "runtimes/runtime.h"

namespace regprof::dotnet {

[[nodiscard]] const Runtime& runtime();

}  // namespace regprof::dotnet
