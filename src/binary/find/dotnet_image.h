#pragma once

#include <string>

#include "perfdata/records/record.h"

namespace regprof {

/// Whether the mapping is of a .NET assembly with code that was precompiled for Linux, and not of a library for Wine or
/// an ELF file of that name. A `.dll` that cannot be opened is taken for one.
[[nodiscard]] bool is_dotnet_image(const MmapRecord& mapping, const std::string& sysroot);

}  // namespace regprof
