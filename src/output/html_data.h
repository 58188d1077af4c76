#pragma once

#include "output/html_registers.h"
#include "output/html_sources.h"
#include "output/json_text.h"

namespace regprof {

/// `Data` of viewer/src/data.js. `profile` needs its timeline.
[[nodiscard]] JsonText describe_page_data(const Profile& profile, const RegisterTables& registers,
                                          const std::vector<PageSource>& sources);

}  // namespace regprof
