#pragma once

#include "base/os/sink.h"
#include "export/pgo/source_profile.h"

namespace regprof {

/// The file that `-fauto-profile` reads in that major release of GCC, each of which takes one version of the format.
/// The profile must not be empty.
void write_gcc_afdo(const SourceProfile& profile, std::uint64_t gcc_release, Sink& out);

}  // namespace regprof
