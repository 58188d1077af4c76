#pragma once

#include "base/diagnostics.h"
#include "profile/profile.h"

namespace regprof {

/// By FunctionId: the line at which each function of a Go program is declared, or zero. `go build -pgo` counts a call's
/// line from there. They are read from the programs' DWARF, under `sysroot`.
[[nodiscard]] std::vector<std::uint32_t> go_start_lines(const Profile& profile, const std::string& sysroot,
                                                        Diagnostics& diagnostics);

}  // namespace regprof
