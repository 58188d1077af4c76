#pragma once

#include "profile/tree/call_tree.h"

namespace regprof {

/// One line of an outline of callers or callees. It goes on from the nearest line above it with a smaller depth.
struct CallPath {
  /// In the direction of the walk. Direct recursion is one step.
  std::vector<EntryId> steps;
  /// Of the samples that take all of the steps.
  std::uint64_t weight = 0;
  std::size_t depth = 0;
  bool is_last_sibling = false;
};

struct PathLimits {
  std::uint64_t least_weight = 1;
  std::size_t most_branches = SIZE_MAX;
  std::size_t most_depth = 64;
  /// Whether a line takes further steps for as long as nine tenths of its weight go the same way.
  bool join_steps = true;
};

/// Who leads to the samples that hit `entry` itself. A path ends at `main`, or at a thread's function.
[[nodiscard]] std::vector<CallPath> callers_of_self(const CallTree& tree, EntryId entry, const PathLimits& limits);
/// The same for all samples that have `entry` on their stack, from its outermost call.
[[nodiscard]] std::vector<CallPath> callers_of_total(const CallTree& tree, EntryId entry, const PathLimits& limits);
/// What `entry` leads to. The root's entry gives the whole tree.
[[nodiscard]] std::vector<CallPath> callees_of(const CallTree& tree, EntryId entry, const PathLimits& limits);

}  // namespace regprof
