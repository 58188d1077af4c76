#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace regprof {

/// The living descendants of `ancestors` that are not themselves among them, each after its parent. regprof's own
/// process and what that has started are left out, since its shell can be an ancestor.
[[nodiscard]] std::vector<std::uint32_t> descendants_of(std::span<const std::uint32_t> ancestors);

/// A child gets its parent's events and tracer when the fork begins, and shows in /proc only when it ends. Copying a
/// large address space takes long, so this waits for those of the processes that are doing that.
void wait_for_forks_of(std::span<const std::uint32_t> pids);

}  // namespace regprof
