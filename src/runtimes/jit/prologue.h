#pragma once

// While JIT code makes its frame record, and once it has given it up, rbp is the caller's and would skip that caller.
// The instructions at the pc then tell where the return address is.

#include <optional>

#include "unwind/runtime_rules.h"

namespace regprof::jit {

/// The instructions from a sampled pc on. None for any other frame, for any ABI but x86-64, and if the capture did
/// not copy them.
[[nodiscard]] std::optional<unwind::Code> code_at_leaf(const unwind::WalkSoFar& walk);

/// Whether `mov rbp, rsp` is at `offset`, in either of its encodings.
[[nodiscard]] bool is_move_from_sp(const unwind::Code& code, std::uint64_t offset);

/// Whether the word `offset` bytes above sp holds the frame pointer, as it does once a prologue has saved it.
[[nodiscard]] bool has_saved_frame_pointer(unwind::FrameState& state, std::int32_t offset);

/// The step out of a frame whose record {saved rbp, return address} is, or will be, `offset` bytes above sp.
[[nodiscard]] unwind::Step step_by_record_at(std::int32_t offset);

}  // namespace regprof::jit
