#pragma once

#include <cstdint>
#include <optional>

#include "capture/bpf/protocol.h"

namespace regprof {

/// None if the process has gone, is not ours to look at, or is still inside exec.
[[nodiscard]] std::optional<program_key> program_of(std::uint32_t pid);

}  // namespace regprof
