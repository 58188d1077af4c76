#pragma once

#include "model/address_space.h"
#include "perfdata/header/recording_info.h"
#include "regprof/terms.h"

namespace regprof {

/// The ABI of the kernel that made a recording. None for an architecture without a register table.
[[nodiscard]] std::optional<Abi> recorded_kernel_abi(const RecordingInfo& info);

/// The ABI of the program that a process runs, as far as its mappings show it.
[[nodiscard]] std::optional<Abi> abi_by_mappings(const AddressSpace& space, Abi kernel);

}  // namespace regprof
