#include "profile/tree/call_tree.h"

#include <algorithm>
#include <utility>

#include "profile/next_id.h"
#include "profile/tree/entry_table.h"
#include "profile/trie_edges.h"

namespace regprof {
namespace {

/// Grows the tree's bare shape with parents before their children, puts it in depth-first order, and then counts.
class TreeBuilder {
 public:
  TreeBuilder(const Profile& profile, const Measure& measure, const TreeOptions& options)
      : profile_(profile),
        measure_(measure),
        options_(options),
        entries_(profile, options),
        visit_of_(profile.stacks.size()) {
    visits_.reserve(profile.stacks.size());
    nodes_.reserve(profile.stacks.size());
    for (EventId event = 0; event < profile.events.size(); ++event) {
      has_running_ |= measure.includes(event) && profile.events[event].role != EventRole::off_cpu;
    }
  }

  CallTree build(std::span<const ProfileRow> rows) {
    const std::vector<Placed> placed = place(rows);
    CallTree tree{entries_.take()};
    tree.nodes.reserve(nodes_.size());
    in_depth_first_order(tree.entries, [&](Node& node, std::uint32_t depth) {
      node.place = next_id(tree.nodes);
      tree.nodes.push_back({{}, node.entry, nodes_[node.parent].place, node.place + 1, depth});
    });
    for (const auto& [leaf, row] : placed) count_row(*row, tree.nodes[nodes_[leaf].place]);
    count_traits(tree);
    for (std::size_t node = tree.nodes.size() - 1; node > 0; --node) {
      CallNode& parent = tree.nodes[tree.nodes[node].parent];
      parent.total += tree.nodes[node].total;
      parent.end = std::max(parent.end, tree.nodes[node].end);
    }
    return tree;
  }

  CallOutline build_outline(std::span<const ProfileRow> rows) {
    const std::vector<Placed> placed = place(rows);
    CallOutline outline{entries_.take()};
    outline.lines.reserve(nodes_.size());
    in_depth_first_order(outline.entries, [&](Node& node, std::uint32_t depth) {
      node.place = next_id(outline.lines);
      if (depth != 0) outline.lines.push_back({node.entry, depth});
    });
    for (const auto& [leaf, row] : placed) outline.lines[nodes_[leaf].place].self += measure_.amount_of(*row);
    return outline;
  }

 private:
  struct Placed {
    NodeId node;
    const ProfileRow* row;
  };
  struct Node {
    EntryId entry = 0;
    NodeId parent = 0;
    NodeId last_child = 0;
    NodeId older_sibling = 0;
    /// In the finished tree.
    NodeId place = 0;
  };
  /// One stack laid on one base.
  struct Visit {
    NodeId base = 0;
    NodeId node = 0;
    std::uint32_t caller = 0;
    FrameId frame = 0;
    std::uint64_t samples = 0;
  };

  /// Grows the shape, and gives each row its leaf.
  std::vector<Placed> place(std::span<const ProfileRow> rows) {
    std::vector<Placed> placed;
    placed.reserve(rows.size());
    for (const ProfileRow& row : rows) {
      if (measure_.includes(row.event)) placed.push_back({base_of(row), &row});
    }
    // With the rows of one base together, each stack is laid on each base once.
    std::ranges::stable_sort(placed, {}, &Placed::node);
    for (auto& [node, row] : placed) node = add(node, *row);
    return placed;
  }

  NodeId child(NodeId parent, EntryId entry) {
    if (options_.grouping == Grouping::module && nodes_[parent].entry == entry) return parent;
    const auto [node, is_new] = children_.child(parent, entry);
    if (!is_new) return node;
    nodes_.push_back(
        {.entry = entry, .parent = parent, .older_sibling = std::exchange(nodes_[parent].last_child, node)});
    return node;
  }

  NodeId base_of(const ProfileRow& row) {
    NodeId base = CallTree::kRoot;
    if (options_.label_stacks || is_by_task(options_.grouping)) base = child(base, entries_.of_task(row.thread));
    return is_broken(row.end) && !is_by_task(options_.grouping) ? child(base, entries_.of_gap(row.end)) : base;
  }

  [[nodiscard]] bool waits(const ProfileRow& row) const {
    return profile_.events[row.event].role == EventRole::off_cpu;
  }

  /// Returns the row's leaf.
  NodeId add(NodeId base, const ProfileRow& row) {
    const bool is_waiting = waits(row);
    NodeId leaf = base;
    if (!is_by_task(options_.grouping) && row.stack == kEmptyStack) {
      leaf = child(base, entries_.of_empty_stack());
    } else if (!is_by_task(options_.grouping)) {
      const std::uint32_t visit =
          lay(base, is_waiting && options_.charge_waits_to_user ? user_part(row.stack) : row.stack);
      visits_[visit].samples += row.amount.samples;
      leaf = visits_[visit].node;
    }
    return is_waiting && has_running_ && options_.label_stacks ? child(leaf, entries_.of_waiting()) : leaf;
  }

  void count_row(const ProfileRow& row, CallNode& node) const {
    const Amount amount = measure_.amount_of(row);
    node.self += amount;
    node.total += amount;
    if (waits(row)) node.waiting += amount.weight;
    if (row.notes.any_correction()) node.corrected += amount.samples;
  }

  [[nodiscard]] StackId user_part(StackId whole) const {
    for (StackId stack = whole; stack != kEmptyStack; stack = profile_.stacks[stack].caller) {
      if (profile_.frames[profile_.stacks[stack].frame].mode != Mode::kernel) return stack;
    }
    return whole;
  }

  std::uint32_t lay(NodeId base, StackId stack) {
    for (; stack != kEmptyStack && (visit_of_[stack] == 0 || visits_[visit_of_[stack]].base != base);
         stack = profile_.stacks[stack].caller) {
      pending_.push_back(stack);
    }
    std::uint32_t visit = visit_of_[stack];
    for (; !pending_.empty(); pending_.pop_back()) {
      const FrameId frame_id = profile_.stacks[pending_.back()].frame;
      const ProfileFrame& frame = profile_.frames[frame_id];
      NodeId node = visit == 0 ? base : visits_[visit].node;
      for (std::uint32_t line = frame.line_count; line-- > 0;) {
        node = child(node, entries_.of_code(frame.first_line + line, frame.mode));
      }
      visits_.push_back({base, node, visit, frame_id});
      visit = visit_of_[pending_.back()] = next_id(visits_) - 1;
    }
    return visit;
  }

  void count_traits(CallTree& tree) {
    for (std::size_t index = visits_.size() - 1; index > 0; --index) {
      const Visit& visit = visits_[index];
      visits_[visit.caller].samples += visit.samples;
      const NodeId caller = visit.caller == 0 ? visit.base : visits_[visit.caller].node;
      const bool is_guessed = is_guess(profile_.frames[visit.frame].via);
      for (NodeId node = visit.node; node != caller; node = nodes_[node].parent) {
        if (is_guessed) tree.nodes[nodes_[node].place].guessed += visit.samples;
        if (nodes_[node].parent != caller) tree.nodes[nodes_[node].place].inlined += visit.samples;
      }
    }
  }

  /// Calls `visit` with each node and its depth. Siblings come in the order of their names, and then of their age.
  template <class Visitor>
  void in_depth_first_order(const std::vector<Entry>& entries, Visitor visit) {
    const auto name_then_age = [&](NodeId node) {
      return std::pair<std::string_view, NodeId>(entries[nodes_[node].entry].name, node);
    };
    std::vector<std::pair<NodeId, std::uint32_t>> waiting{{CallTree::kRoot, 0}};
    while (!waiting.empty()) {
      const auto [id, depth] = waiting.back();
      waiting.pop_back();
      visit(nodes_[id], depth);
      const auto siblings = std::ssize(waiting);
      for (NodeId child = nodes_[id].last_child; child != 0; child = nodes_[child].older_sibling) {
        waiting.emplace_back(child, depth + 1);
      }
      std::sort(waiting.begin() + siblings, waiting.end(), [&](const auto& one, const auto& other) {
        return name_then_age(other.first) < name_then_age(one.first);
      });
    }
  }

  const Profile& profile_;
  const Measure& measure_;
  const TreeOptions& options_;
  bool has_running_ = false;
  EntryTable entries_;
  std::vector<Node> nodes_{Node{}};
  TrieEdges children_;
  /// The first stands for no visit.
  std::vector<Visit> visits_{Visit{}};
  /// By StackId: the latest visit.
  std::vector<std::uint32_t> visit_of_;
  std::vector<StackId> pending_;
};

}  // namespace

CallTree build_call_tree(const Profile& profile, std::span<const ProfileRow> rows, const Measure& measure,
                         const TreeOptions& options) {
  return TreeBuilder(profile, measure, options).build(rows);
}

CallTree build_call_tree(const Profile& profile, const Measure& measure, const TreeOptions& options) {
  return build_call_tree(profile, profile.rows, measure, options);
}

CallOutline build_call_outline(const Profile& profile, const Measure& measure, const TreeOptions& options) {
  return TreeBuilder(profile, measure, options).build_outline(profile.rows);
}

}  // namespace regprof
