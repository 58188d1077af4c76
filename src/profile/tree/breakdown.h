#pragma once

#include "profile/tree/call_tree.h"

namespace regprof {

struct Neighbour {
  EntryId entry = 0;
  /// The samples with this direct call on their stack. Each counts once.
  Amount amount;
};

/// An entry's sums over a whole tree. A sample counts once, however often recursion puts the entry on its stack.
struct EntrySummary : Tally {
  bool is_recursive = false;
  /// The heaviest first. An entry is not its own neighbour.
  std::vector<Neighbour> callers;
  std::vector<Neighbour> callees;

  [[nodiscard]] bool is_mostly_corrected() const { return 2 * corrected > self.samples; }
  [[nodiscard]] bool is_mostly_guessed() const { return 2 * guessed > total.samples; }
  [[nodiscard]] bool is_always_inlined() const { return inlined != 0 && inlined == total.samples; }
};

/// By EntryId, without callers and callees.
[[nodiscard]] std::vector<EntrySummary> sum_entries(const CallTree& tree);

enum class SortKey : std::uint8_t { self, total, name };

/// A call tree with its flat view.
struct Breakdown {
  explicit Breakdown(CallTree call_tree);

  /// The entries that belong in a table: all but the root and the gaps.
  [[nodiscard]] std::vector<EntryId> ranked(SortKey key) const;

  CallTree tree;
  /// By EntryId.
  std::vector<EntrySummary> summaries;
};

struct TaskCount {
  std::uint64_t processes = 0;
  std::uint64_t threads = 0;
  /// The machine and the process, if all of the threads have the same.
  std::optional<std::uint32_t> only_recording;
  std::optional<std::uint32_t> only_pid;
};

/// By EntryId, for a tree of all the profile's rows: how many tasks have samples that end in the entry.
[[nodiscard]] std::vector<TaskCount> count_tasks(const Profile& profile, const CallTree& tree);

}  // namespace regprof
