#pragma once

#include <string>
#include <string_view>

#include "base/diagnostics.h"
#include "profile/profile.h"

namespace regprof {

/// Reads a profile.proto message, without its gzip. Each of its sample types becomes an event, the default one first.
/// Notices call the file `name`. Throws Error, which does not.
[[nodiscard]] Profile read_pprof(std::string_view bytes, const std::string& name, Diagnostics& diagnostics);

}  // namespace regprof
