#pragma once

// CPython. bpf_frames.h finds its frames, and frame_reader.h names them.
//
// With `-X perf`, from 3.12 on, it calls its evaluation loop through a trampoline that it copies for each code
// object, so that a perf map can name the Python function. On x86-64 that trampoline has a frame of 16 bytes, and in
// most builds no frame pointer.

#include "runtimes/runtime.h"

namespace regprof::python {

[[nodiscard]] const Runtime& runtime();

}  // namespace regprof::python
