#pragma once

#include "analysis/audit/audit.h"
#include "terminal/text_page.h"

namespace regprof {

/// Unless `everything` is set, long lists are cut.
void write_audit_text(const Profile& profile, const Audit& audit, bool everything, TextPage& page);
void write_audit_json(const Profile& profile, const Audit& audit, Sink& out);

}  // namespace regprof
