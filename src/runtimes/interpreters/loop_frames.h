#pragma once

// For an interpreter that leaves no mark of its own on the native stack. Each entry into its evaluation loop still has
// a native frame, so the two lists are paired in order.

#include <span>
#include <vector>

#include "runtimes/runtime.h"

namespace regprof {

/// The module of the interpreter in `context.record`. Null if it is not mapped.
[[nodiscard]] const Module* interpreter_module(const ScriptContext& context);

/// Whether a native frame is in the function that the interpreter's description gives as its loop.
[[nodiscard]] bool is_in_loop(const Frame& native, const interpreter& description);

/// An address in the native frame of each of `entries` entries into the loop, innermost first. It is zero for those
/// beyond a native stack's break. Where a whole stack has too few, the innermost entries share a frame.
[[nodiscard]] std::vector<Address> loop_frames(const ScriptContext& context, std::size_t entries);

}  // namespace regprof
