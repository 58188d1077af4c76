#pragma once

#include "base/sink.h"
#include "output/html_registers.h"
#include "output/html_sources.h"

namespace regprof {

/// The viewer and the profile as one page that needs nothing else. `profile` needs its timeline.
void write_html(const Profile& profile, const RegisterTables& registers, const std::vector<PageSource>& sources,
                Sink& out);

}  // namespace regprof
