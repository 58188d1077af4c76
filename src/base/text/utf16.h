#pragma once

#include <string>

#include "base/byte_reader.h"

namespace regprof {

/// UTF-16 up to a zero unit, which is consumed too, as UTF-8.
[[nodiscard]] std::string read_utf16(ByteReader& in);

}  // namespace regprof
