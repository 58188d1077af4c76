#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <span>
#include <vector>

namespace regprof {

/// Finds descendants in /proc. It reads each process once, so that a later look is quick enough to catch up with a
/// family that is growing. regprof and what it has started are never found, though its shell can be an ancestor.
class DescendantFinder {
 public:
  /// The living descendants of `ancestors` that are new since the last look, each after its parent.
  [[nodiscard]] std::vector<std::uint32_t> find_new(std::span<const std::uint32_t> ancestors);

 private:
  absl::flat_hash_set<std::uint32_t> seen_;
};

/// A child gets its parent's events and tracer when the fork begins, and shows in /proc only when it ends. This gives
/// the forks that these processes have begun the time to end.
void wait_for_forks_of(std::span<const std::uint32_t> pids);

}  // namespace regprof
