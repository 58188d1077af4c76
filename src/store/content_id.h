#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace regprof::store {

/// A hash that stands for its bytes. Machines that never talk to each other must agree on it, in every release.
using ContentId = std::uint64_t;

[[nodiscard]] ContentId content_id(Bytes bytes);

}  // namespace regprof::store
