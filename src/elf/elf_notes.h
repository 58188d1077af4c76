#pragma once

#include "base/bytes.h"

namespace regprof {

/// The bytes of the GNU build id among some ELF notes. Empty if there is none.
[[nodiscard]] Bytes find_build_id_note(Bytes notes, std::endian order, std::size_t alignment = 4);

}  // namespace regprof
