#pragma once

#include "perfdata/header/recording_info.h"
#include "regprof/terms.h"

namespace regprof {

/// The ABI of the kernel that made a recording. None for an architecture without a register table.
[[nodiscard]] std::optional<Abi> recorded_kernel_abi(const RecordingInfo& info);

}  // namespace regprof
