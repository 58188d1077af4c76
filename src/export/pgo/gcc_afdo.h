#pragma once

#include "base/os/sink.h"
#include "export/pgo/source_profile.h"

namespace regprof {

/// The file that `gcc -fauto-profile` reads, in its version 2, which came with GCC 12.
void write_gcc_afdo(const SourceProfile& profile, Sink& out);

}  // namespace regprof
