#pragma once

// Questions about the code at an address, answered from its architecture's landmarks.

#include "unwind/code/code.h"

namespace regprof::unwind {

/// Whether the instruction that ends at `position` is a call, as it is for every true return address.
[[nodiscard]] bool follows_call(const Code& code, CodePosition position);

/// Where the call that ends at `offset` goes, if it is a direct one of x86 or arm64.
[[nodiscard]] std::optional<std::uint64_t> direct_call_target(const Code& code, std::uint64_t offset);

/// Whether `offset` is where the first function of a thread or a fiber would return to.
[[nodiscard]] bool is_stack_bottom(const Code& code, std::uint64_t offset);

/// Whether `offset` is in the two instructions by which i386 code learns its own address.
[[nodiscard]] bool is_in_pc_thunk(const Code& code, std::uint64_t offset);

/// Whether `offset` is just past a clone system call, where parent and child run the same code on different stacks.
[[nodiscard]] bool follows_clone(const Code& code, std::uint64_t offset);

}  // namespace regprof::unwind
