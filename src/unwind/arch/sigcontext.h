#pragma once

#include <span>

#include "unwind/step.h"

namespace regprof::unwind {

inline constexpr std::int32_t kSiginfoBytes = 128;
/// Stands for a word of the sigcontext that is none of the ABI's registers.
inline constexpr Register kUnusedWord = 0xff;

/// The step to an interrupted frame. `words` are the registers in the kernel's `struct sigcontext`, whose first is
/// `offset` bytes above sp.
[[nodiscard]] Step sigcontext_step(Abi abi, std::int32_t offset, std::span<const Register> words);
/// The same for a sigcontext that has the registers in their order, up to the pc.
[[nodiscard]] Step sigcontext_step(Abi abi, std::int32_t offset);

}  // namespace regprof::unwind
