#pragma once

// HotSpot, the JVM of OpenJDK. It interprets a method at first, and then has C1 and C2 compile it into an nmethod. All
// the machine code that it makes, the interpreter's too, lies in blobs in its code cache, and all the frames lie on the
// native stack. Compiled code keeps no frame pointer, but each blob has its frame's size and its debug info.

#include "runtimes/runtime.h"

namespace regprof::hotspot {

[[nodiscard]] const Runtime& runtime();

}  // namespace regprof::hotspot
