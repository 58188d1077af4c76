#pragma once

#include "runtimes/runtime.h"

namespace regprof::ruby {

[[nodiscard]] const Runtime& runtime();

}  // namespace regprof::ruby
