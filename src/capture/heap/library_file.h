#pragma once

// The heap library is part of regprof's own program, and is written to a file for the target to load. That file is
// never removed: a process that outlives the recorder hands LD_PRELOAD on to its children, and the dynamic linker would
// complain in each of them. Its folder is named after its contents, so all recordings share it.

#include <string>

#include "base/bytes.h"

namespace regprof {

/// Empty on a machine for which there is none.
[[nodiscard]] Bytes heap_library_image();

struct HeapLibraryFile {
  std::string path;
  /// For LD_PRELOAD. It leads a 32-bit program to an empty library, since it could not load the real one.
  std::string preload_entry;
};

/// Throws Error if there is no folder that can hold it.
[[nodiscard]] HeapLibraryFile install_heap_library();

}  // namespace regprof
