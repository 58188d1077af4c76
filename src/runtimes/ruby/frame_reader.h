#pragma once

#include "runtimes/runtime.h"

namespace regprof::ruby {

/// Names the frames that bpf_frames.h has walked, as Ruby 3.4's backtraces do, and finds their native frames.
[[nodiscard]] std::unique_ptr<ScriptReader> make_frame_reader();

}  // namespace regprof::ruby
