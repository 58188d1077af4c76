#pragma once

// What well-known functions say about the waits beneath them.

#include <optional>
#include <span>
#include <string_view>

#include "model/wait.h"

namespace regprof {

struct WaitClue {
  WaitReason reason = WaitReason::other;
  /// What to call the lock, where the futex word is not the lock's own.
  std::string_view lock_name{};
  /// Its callers have no say.
  bool is_final = false;
};

/// For a function of the kernel. The innermost that has a clue decides.
[[nodiscard]] const WaitClue* kernel_wait_clue(std::string_view function);
/// For a user function above a futex wait. The outermost decides, as locks are built of conditions and the reverse.
[[nodiscard]] const WaitClue* futex_wait_clue(std::string_view function);

[[nodiscard]] bool is_c_library(const Module* module);

/// The function that takes or releases a lock: the innermost that is no part of the kernel or of a library's locking
/// code. A script's function comes before any native one. Empty if the stack has none.
[[nodiscard]] std::string_view lock_user(std::span<const Frame> frames, std::span<const Location* const> locations);

}  // namespace regprof
