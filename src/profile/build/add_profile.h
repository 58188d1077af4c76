#pragma once

#include "profile/build/profile_tables.h"

namespace regprof {

/// Adds all of `more` to `profile`, whose tables `tables` fills.
void add_profile(const Profile& more, Profile& profile, ProfileTables& tables);

}  // namespace regprof
