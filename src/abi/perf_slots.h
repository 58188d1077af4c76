#pragma once

// A kernel always dumps its own register file, whatever the task's ABI. These map its slots to a task's registers.

#include <vector>

#include "abi/register_set.h"
#include "base/bytes.h"

namespace regprof {

/// The registers of a `task` task, from a dump of the slots in `mask` by a `kernel` kernel. Slots that the task does
/// not have are left out.
[[nodiscard]] RegisterSet registers_from_slots(Abi kernel, Abi task, std::uint64_t mask, Words values);

/// The reverse: one value for each bit of `mask`, and zero where `registers` has none.
[[nodiscard]] std::vector<std::uint64_t> slots_from_registers(Abi kernel, std::uint64_t mask,
                                                              const RegisterSet& registers);

/// The slot in which a `kernel` kernel dumps a `task` task's register.
[[nodiscard]] std::uint8_t perf_slot(Abi kernel, Abi task, Register reg);

/// Every slot that a `kernel` kernel grants on any CPU and for any event.
[[nodiscard]] std::uint64_t granted_slots(Abi kernel);
/// The others: arm64's vg, which needs SVE and a hardware event. The unwind rules of frames with SVE vectors use it.
[[nodiscard]] std::uint64_t optional_slots(Abi kernel);

}  // namespace regprof
