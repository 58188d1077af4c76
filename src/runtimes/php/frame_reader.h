#pragma once

#include "runtimes/runtime.h"

namespace regprof::php {

/// Names the frames that bpf_frames.h has walked, and places them among the native ones.
[[nodiscard]] std::unique_ptr<ScriptReader> make_frame_reader();

}  // namespace regprof::php
