#pragma once

#include <memory>

#include "runtimes/runtime.h"

namespace regprof::python {

/// Names the frames that bpf_frames.h has found.
[[nodiscard]] std::unique_ptr<ScriptReader> make_frame_reader();

}  // namespace regprof::python
