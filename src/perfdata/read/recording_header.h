#pragma once

#include <string>

#include "perfdata/header/recording_info.h"

namespace regprof {

/// What a recording says about itself. Of a finished file no record is read. Throws Error as `open_recording` does, and
/// leaves all warnings to that.
[[nodiscard]] RecordingInfo read_recording_header(const std::string& path);

}  // namespace regprof
