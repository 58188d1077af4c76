// An outline is a walk over the call tree, up or down, from all the nodes of one entry at once. The nodes that the walk
// has reached are its frontier. One step groups their parents, or children, by entry, and each group is a branch.

#include "profile/tree/call_paths.h"

#include <algorithm>
#include <map>

namespace regprof {
namespace {

/// The nodes of one entry that a walk has reached, each with the weight that came that way.
struct Frontier {
  EntryId entry = 0;
  std::uint64_t weight = 0;
  std::vector<std::pair<NodeId, std::uint64_t>> nodes;

  void add(NodeId node, std::uint64_t node_weight) {
    nodes.emplace_back(node, node_weight);
    weight += node_weight;
  }
};

class PathWalker {
 public:
  enum class Direction : std::uint8_t { up, down };

  PathWalker(const CallTree& tree, Direction direction, const PathLimits& limits)
      : tree_(tree), direction_(direction), limits_(limits) {}

  std::vector<CallPath> walk(const Frontier& start) {
    add_lines(step(start), 0);
    return std::move(paths_);
  }

 private:
  /// Where the samples go next, the heaviest way first.
  [[nodiscard]] std::vector<Frontier> step(const Frontier& from) const {
    std::map<EntryId, Frontier> next;
    for (const auto& [node, weight] : from.nodes) {
      if (direction_ == Direction::up) {
        NodeId caller = node;
        while (caller != CallTree::kRoot && tree_.nodes[caller].entry == from.entry)
          caller = tree_.nodes[caller].parent;
        if (caller != CallTree::kRoot) next[tree_.nodes[caller].entry].add(caller, weight);
        continue;
      }
      for (NodeId id = node + 1; id < tree_.nodes[node].end;) {
        const CallNode& callee = tree_.nodes[id];
        if (callee.entry != from.entry) next[callee.entry].add(id, tree_.total_of(id).weight);
        id = callee.entry == from.entry ? id + 1 : callee.end;
      }
    }
    std::vector<Frontier> ways;
    for (auto& [entry, frontier] : next) {
      frontier.entry = entry;
      if (frontier.weight >= limits_.least_weight) ways.push_back(std::move(frontier));
    }
    std::ranges::stable_sort(ways, std::greater{}, &Frontier::weight);
    if (ways.size() > limits_.most_branches) ways.resize(limits_.most_branches);
    return ways;
  }

  [[nodiscard]] std::vector<Frontier> step_unless_done(const Frontier& from) const {
    if (direction_ == Direction::down) return step(from);
    // What lies beyond these is the same in every program.
    if (tree_.entries[from.entry].is_native_main()) return {};
    std::vector<Frontier> ways = step(from);
    std::erase_if(ways, [&](const Frontier& way) { return tree_.entries[way.entry].name == "start_thread"; });
    return ways;
  }

  void add_lines(const std::vector<Frontier>& ways, std::size_t depth) {
    if (depth >= limits_.most_depth) return;
    for (const Frontier& way : ways) {
      CallPath path{{way.entry}, way.weight, depth, &way == &ways.back()};
      std::vector<Frontier> next = step_unless_done(way);
      while (limits_.join_steps && next.size() == 1 && next.front().weight >= way.weight - way.weight / 10) {
        path.steps.push_back(next.front().entry);
        path.weight = next.front().weight;
        next = step_unless_done(next.front());
      }
      paths_.push_back(std::move(path));
      add_lines(next, depth + 1);
    }
  }

  const CallTree& tree_;
  Direction direction_;
  const PathLimits& limits_;
  std::vector<CallPath> paths_;
};

Frontier outermost_calls(const CallTree& tree, EntryId entry) {
  Frontier frontier{entry};
  for (NodeId id = 0; id < tree.nodes.size();) {
    const CallNode& node = tree.nodes[id];
    if (node.entry == entry) frontier.add(id, tree.total_of(id).weight);
    id = node.entry == entry ? node.end : id + 1;
  }
  return frontier;
}

}  // namespace

std::vector<CallPath> callers_of_self(const CallTree& tree, EntryId entry, const PathLimits& limits) {
  Frontier frontier{entry};
  for (NodeId id = 0; id < tree.nodes.size(); ++id) {
    const std::uint64_t self = tree.self_of(id).weight;
    if (tree.nodes[id].entry == entry && self != 0) frontier.add(id, self);
  }
  return PathWalker(tree, PathWalker::Direction::up, limits).walk(frontier);
}

std::vector<CallPath> callers_of_total(const CallTree& tree, EntryId entry, const PathLimits& limits) {
  return PathWalker(tree, PathWalker::Direction::up, limits).walk(outermost_calls(tree, entry));
}

std::vector<CallPath> callees_of(const CallTree& tree, EntryId entry, const PathLimits& limits) {
  return PathWalker(tree, PathWalker::Direction::down, limits).walk(outermost_calls(tree, entry));
}

}  // namespace regprof
