#pragma once

#include "base/text/json_writer.h"
#include "profile/profile.h"

namespace regprof {

/// What `diff` says of the two: `Comparison` of viewer/src/data/schema.js. Throws Error if they share no measure.
void write_page_comparison(const Profile& baseline, const Profile& profile, JsonWriter& json);

}  // namespace regprof
