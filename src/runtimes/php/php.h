#pragma once

#include "runtimes/runtime.h"

namespace regprof::php {

[[nodiscard]] const Runtime& runtime();

}  // namespace regprof::php
