#pragma once

#include "model/sample.h"

namespace regprof {

/// A heap sample's stack starts at the caller of malloc. Where that is a language's own way to allocate, such as
/// `operator new`, this leaves it out too, so that the leaf is the code that wanted the memory.
void drop_allocator_frames(Sample& sample);

}  // namespace regprof
