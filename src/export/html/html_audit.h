#pragma once

#include "base/text/json_text.h"
#include "profile/profile.h"

namespace regprof {

/// `Audit` of viewer/src/data.js.
[[nodiscard]] JsonText describe_audit_for_page(const Profile& profile);

/// Where the profile came from, as pairs of a heading and a text.
[[nodiscard]] JsonText describe_facts_for_page(const Profile& profile);

}  // namespace regprof
