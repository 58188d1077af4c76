#pragma once

#include "base/text/json_text.h"
#include "export/html/html_registers.h"
#include "export/html/html_sources.h"

namespace regprof {

/// `Data` of viewer/src/data.js. `profile` needs its timeline.
[[nodiscard]] JsonText describe_page_data(const Profile& profile, const RegisterTables& registers,
                                          const std::vector<PageSource>& sources);

}  // namespace regprof
