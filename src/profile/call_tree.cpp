#include "profile/call_tree.h"

#include <algorithm>
#include <numeric>

#include "profile/entry_table.h"
#include "profile/next_id.h"
#include "profile/trie_edges.h"

namespace regprof {
namespace {

/// Grows the tree with parents before their children, and then puts it in depth-first order.
class TreeBuilder {
 public:
  TreeBuilder(const Profile& profile, const Measure& measure, const TreeOptions& options)
      : profile_(profile),
        measure_(measure),
        options_(options),
        entries_(profile, options),
        visit_of_(profile.stacks.size()) {
    // About one of each for a stack. Pages that stay unused cost nothing, but growing would copy them all.
    nodes_.reserve(2 * profile.stacks.size());
    visits_.reserve(2 * profile.stacks.size());
    for (EventId event = 0; event < profile.events.size(); ++event) {
      has_running_ |= measure.includes(event) && profile.events[event].role != EventRole::off_cpu;
    }
  }

  CallTree build(std::span<const ProfileRow> rows) {
    std::vector<std::pair<NodeId, const ProfileRow*>> placed;
    for (const ProfileRow& row : rows) {
      if (measure_.includes(row.event)) placed.emplace_back(base_of(row), &row);
    }
    // With the rows of one base together, each stack is laid on each base once.
    std::ranges::sort(placed);
    for (const auto& [base, row] : placed) add(base, *row);
    count_traits();
    for (std::size_t node = nodes_.size() - 1; node > 0; --node)
      nodes_[nodes_[node].parent].total += nodes_[node].total;

    CallTree tree{entries_.take(), {}};
    tree.nodes = in_depth_first_order(tree.entries);
    return tree;
  }

 private:
  /// One stack laid on one base.
  struct Visit {
    NodeId base = 0;
    NodeId node = 0;
    std::uint32_t caller = 0;
    FrameId frame = 0;
    std::uint64_t samples = 0;
  };

  NodeId child(NodeId parent, EntryId entry) {
    if (options_.grouping == Grouping::module && nodes_[parent].entry == entry) return parent;
    const auto [node, is_new] = children_.child(parent, entry);
    if (is_new) nodes_.push_back({.entry = entry, .parent = parent, .depth = nodes_[parent].depth + 1});
    return node;
  }

  NodeId base_of(const ProfileRow& row) {
    NodeId base = CallTree::kRoot;
    if (options_.label_stacks || is_by_task(options_.grouping)) base = child(base, entries_.of_task(row.thread));
    return is_broken(row.end) && !is_by_task(options_.grouping) ? child(base, entries_.of_gap(row.end)) : base;
  }

  void add(NodeId base, const ProfileRow& row) {
    const bool is_waiting = profile_.events[row.event].role == EventRole::off_cpu;
    const Amount amount = measure_.amount_of(row);
    NodeId leaf = base;
    if (!is_by_task(options_.grouping) && row.stack == kEmptyStack) {
      leaf = child(base, entries_.of_empty_stack());
    } else if (!is_by_task(options_.grouping)) {
      const std::uint32_t visit =
          lay(base, is_waiting && options_.charge_waits_to_user ? user_part(row.stack) : row.stack);
      visits_[visit].samples += amount.samples;
      leaf = visits_[visit].node;
    }
    if (is_waiting && has_running_ && options_.label_stacks) leaf = child(leaf, entries_.of_waiting());

    CallNode& node = nodes_[leaf];
    node.self += amount;
    node.total += amount;
    if (is_waiting) node.waiting += amount.weight;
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

  void count_traits() {
    for (std::size_t index = visits_.size() - 1; index > 0; --index) {
      const Visit& visit = visits_[index];
      visits_[visit.caller].samples += visit.samples;
      const NodeId caller = visit.caller == 0 ? visit.base : visits_[visit.caller].node;
      const bool is_guessed = is_guess(profile_.frames[visit.frame].via);
      for (NodeId node = visit.node; node != caller; node = nodes_[node].parent) {
        if (is_guessed) nodes_[node].guessed += visit.samples;
        if (nodes_[node].parent != caller) nodes_[node].inlined += visit.samples;
      }
    }
  }

  /// All but the root. Counting groups them by parent, so only siblings' names are compared.
  [[nodiscard]] std::vector<NodeId> by_parent_and_name(const std::vector<Entry>& entries) const {
    std::vector<std::uint32_t> starts(nodes_.size() + 1);
    for (NodeId node = 1; node < nodes_.size(); ++node) ++starts[nodes_[node].parent];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<NodeId> order(nodes_.size() - 1);
    for (NodeId node = 1; node < nodes_.size(); ++node) order[--starts[nodes_[node].parent]] = node;

    const auto name_then_age = [&](NodeId node) {
      return std::pair<std::string_view, NodeId>(entries[nodes_[node].entry].name, node);
    };
    for (NodeId parent = 0; parent < nodes_.size(); ++parent) {
      std::ranges::sort(order.begin() + starts[parent], order.begin() + starts[parent + 1], {}, name_then_age);
    }
    return order;
  }

  [[nodiscard]] std::vector<CallNode> in_depth_first_order(const std::vector<Entry>& entries) const {
    std::vector<std::uint32_t> sizes(nodes_.size(), 1);
    for (std::size_t node = nodes_.size() - 1; node > 0; --node) sizes[nodes_[node].parent] += sizes[node];

    std::vector<CallNode> result(nodes_.size());
    std::vector<NodeId> places(nodes_.size());
    result[CallTree::kRoot] = nodes_[CallTree::kRoot];
    result[CallTree::kRoot].end = 1;
    // A parent has its place before its children get theirs.
    for (const NodeId node : by_parent_and_name(entries)) {
      const NodeId parent = places[nodes_[node].parent];
      const NodeId place = places[node] = result[parent].end;
      result[parent].end += sizes[node];
      result[place] = nodes_[node];
      result[place].parent = parent;
      result[place].end = place + 1;
    }
    return result;
  }

  const Profile& profile_;
  const Measure& measure_;
  const TreeOptions& options_;
  bool has_running_ = false;
  EntryTable entries_;
  std::vector<CallNode> nodes_{CallNode{}};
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

}  // namespace regprof
