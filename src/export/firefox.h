#pragma once

#include "base/os/sink.h"
#include "profile/profile.h"

namespace regprof {

/// The Firefox Profiler's processed format, which its site upgrades as it loads. `profile` needs its timeline.
void write_firefox(const Profile& profile, Sink& out, const std::string& label_key = {});

}  // namespace regprof
