#pragma once

// Maps things into a held process, by system calls that it is made to run. All of these throw Error.

#include <string>

#include "capture/heap/patch/held_process.h"

namespace regprof {

/// Maps the heap library's file as a dynamic linker would, and returns its load bias. It needs no relocations.
Address load_heap_library(HeldProcess& process, const std::string& path);
Address attach_segment(HeldProcess& process, int id);
/// Executable memory that a relative jump at `code` can reach.
Address map_code_near(HeldProcess& process, Address code, std::size_t size);

}  // namespace regprof
