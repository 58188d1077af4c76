// Sums a call tree by entry, in one pass over its nodes in depth-first order. Under recursion an entry is on a stack
// more than once, so only its outermost nodes add to its total, and the same holds for a call from one entry to
// another.

#include "profile/tree/breakdown.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <tuple>

namespace regprof {
namespace {

void sum_calls(const CallTree& tree, std::vector<EntrySummary>& summaries) {
  struct Call {
    Amount amount;
    NodeId counted_until = 0;
  };
  absl::flat_hash_map<std::pair<EntryId, EntryId>, Call> calls;
  for (NodeId id = 1; id < tree.nodes.size(); ++id) {
    const CallNode& node = tree.nodes[id];
    const EntryId caller = tree.nodes[node.parent].entry;
    if (node.parent == CallTree::kRoot || caller == node.entry) continue;
    Call& call = calls[{caller, node.entry}];
    if (id < call.counted_until) continue;
    call.counted_until = node.end;
    call.amount += tree.total_of(id);
  }
  for (const auto& [ends, call] : calls) {
    summaries[ends.first].callees.push_back({ends.second, call.amount});
    summaries[ends.second].callers.push_back({ends.first, call.amount});
  }

  const auto heavier = [&](const Neighbour& a, const Neighbour& b) {
    return std::tie(b.amount.weight, tree.entries[a.entry].name, a.entry) <
           std::tie(a.amount.weight, tree.entries[b.entry].name, b.entry);
  };
  for (EntrySummary& summary : summaries) {
    std::ranges::sort(summary.callers, heavier);
    std::ranges::sort(summary.callees, heavier);
  }
}

}  // namespace

std::vector<EntrySummary> sum_entries(const CallTree& tree) {
  std::vector<EntrySummary> summaries(tree.entries.size());
  // Descendants follow their node, so a node lies below another of its entry exactly if it comes before that one's end.
  std::vector<NodeId> counted_until(tree.entries.size());
  for (NodeId id = 0; id < tree.nodes.size(); ++id) {
    const CallNode& node = tree.nodes[id];
    const Tally tally = tree.tally_of(id);
    EntrySummary& summary = summaries[node.entry];
    summary.self += tally.self;
    summary.waiting += tally.waiting;
    summary.corrected += tally.corrected;
    if (id < counted_until[node.entry]) {
      summary.is_recursive = true;
      continue;
    }
    counted_until[node.entry] = node.end;
    summary.total += tally.total;
    summary.guessed += tally.guessed;
    summary.inlined += tally.inlined;
  }
  return summaries;
}

Breakdown::Breakdown(CallTree call_tree) : tree(std::move(call_tree)), summaries(sum_entries(tree)) {
  sum_calls(tree, summaries);
}

std::vector<EntryId> Breakdown::ranked(SortKey key) const {
  std::vector<EntryId> order;
  for (EntryId entry = 1; entry < tree.entries.size(); ++entry) {
    if (tree.entries[entry].kind != EntryKind::gap) order.push_back(entry);
  }
  const auto weights = [&](EntryId entry) -> std::pair<std::uint64_t, std::uint64_t> {
    const EntrySummary& summary = summaries[entry];
    if (key == SortKey::name) return {};
    return {key == SortKey::self ? summary.self.weight : summary.total.weight, summary.total.weight};
  };
  // Entries are numbered from the root down, so among equal totals a caller stands above its callee.
  std::ranges::stable_sort(order, [&](EntryId a, EntryId b) {
    return key == SortKey::name ? tree.entries[a].name < tree.entries[b].name : weights(a) > weights(b);
  });
  return order;
}

std::vector<TaskCount> count_tasks(const Profile& profile, const CallTree& tree) {
  std::vector<TaskCount> counts(tree.entries.size());
  absl::flat_hash_set<std::pair<EntryId, ThreadId>> threads;
  absl::flat_hash_set<std::tuple<EntryId, std::uint32_t, std::uint32_t>> processes;
  for (std::size_t row = 0; row < profile.rows.size(); ++row) {
    const ProfileThread& thread = profile.threads[profile.rows[row].thread];
    if (tree.leaves[row] == CallTree::kNoNode || !thread.pid) continue;
    const EntryId entry = tree.nodes[tree.leaves[row]].entry;
    TaskCount& count = counts[entry];
    if (threads.emplace(entry, profile.rows[row].thread).second) ++count.threads;
    if (!processes.emplace(entry, thread.recording, *thread.pid).second) continue;
    const bool is_first = ++count.processes == 1;
    count.only_pid = is_first ? thread.pid : std::nullopt;
    count.only_recording =
        is_first || count.only_recording == thread.recording ? std::optional(thread.recording) : std::nullopt;
  }
  return counts;
}

}  // namespace regprof
