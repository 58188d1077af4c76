#pragma once

#include "export/html/html_registers.h"
#include "export/html/html_sources.h"

namespace regprof {

/// `Data` of viewer/src/data.js. `profile` needs its timeline.
[[nodiscard]] std::string page_data_json(const Profile& profile, const RegisterTables& registers,
                                         const std::vector<PageSource>& sources, const std::string& label_key = {});

}  // namespace regprof
