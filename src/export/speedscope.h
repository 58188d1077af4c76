#pragma once

#include "base/os/sink.h"
#include "profile/profile.h"

namespace regprof {

/// speedscope's own format: one sampled profile for each thread and measure. `profile` needs its timeline.
void write_speedscope(const Profile& profile, Sink& out, const std::string& label_key = {});

}  // namespace regprof
