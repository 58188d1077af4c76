#pragma once

#include "base/os/sink.h"
#include "profile/profile.h"

namespace regprof {

/// A profile.proto message under gzip, as pprof and continuous-profiling servers take it.
void write_pprof(const Profile& profile, Sink& out);

}  // namespace regprof
