#pragma once

#include "abi/register_set.h"
#include "attribute/sample_context.h"
#include "model/raw_sample.h"

namespace regprof {

/// The task's user-mode registers, clamped to its own ABI and without those that the kernel faked.
[[nodiscard]] std::optional<RegisterSet> user_registers(const RawSample& sample, const SampleContext& context);

/// The registers at the interrupt. A kernel-mode set is native, whatever its ABI word says.
[[nodiscard]] std::optional<RegisterSet> interrupt_registers(const RawSample& sample, const SampleContext& context);

/// Whether a set holds the kernel's state, judged by its addresses or else by the sample's mode.
[[nodiscard]] bool is_kernel_state(const RegisterSet& registers, Mode sample_mode, const SampleContext& context);

/// A dump as its ABI word describes it, uncorrected.
[[nodiscard]] std::optional<RegisterSet> registers_as_dumped(const RawRegisters& dump, const SampleContext& context);

/// The dump's slots, all zero, for a consumer that needs a fixed shape.
[[nodiscard]] std::optional<RegisterSet> zeroed_registers(std::uint64_t mask, std::optional<Abi> kernel_abi);

}  // namespace regprof
