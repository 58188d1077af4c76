#pragma once

#include "base/os/sink.h"
#include "export/pgo/source_profile.h"

namespace regprof {

/// The text that `clang -fprofile-sample-use` reads, as LLVM's SampleProfReader.h describes it.
void write_llvm_sample(const SourceProfile& profile, Sink& out);

}  // namespace regprof
