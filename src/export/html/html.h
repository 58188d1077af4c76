#pragma once

#include "base/os/sink.h"
#include "export/html/html_registers.h"
#include "export/html/html_sources.h"

namespace regprof {

/// The viewer and the profile as one page that needs nothing else. `profile` needs its timeline. With a `label_key`,
/// the page opens with its flame graph grouped by that label.
void write_html(const Profile& profile, const RegisterTables& registers, const std::vector<PageSource>& sources,
                Sink& out, const std::string& label_key = {});

}  // namespace regprof
