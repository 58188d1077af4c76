#pragma once

// HotSpot, the JVM of OpenJDK. With -XX:+PreserveFramePointer its compiled methods keep a chain of frame pointers, but
// make their frames in an order of their own, and its stubs and smallest methods make none.

#include "runtimes/runtime.h"

namespace regprof::hotspot {

[[nodiscard]] const Runtime& runtime();

}  // namespace regprof::hotspot
