#pragma once

#include "base/text/json_writer.h"
#include "profile/profile.h"

namespace regprof {

/// `Audit` of viewer/src/data/schema.js.
void write_page_audit(const Profile& profile, JsonWriter& json);

/// Where the profile came from, as pairs of a heading and a text.
void write_page_facts(const Profile& profile, JsonWriter& json);

}  // namespace regprof
