#include "profile/call_tree.h"

#include <algorithm>
#include <numeric>

#include "profile/entry_table.h"
#include "profile/next_id.h"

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
    const auto [found, is_new] = children_.try_emplace({parent, entry}, next_id(nodes_));
    if (is_new) nodes_.push_back({.entry = entry, .parent = parent, .depth = nodes_[parent].depth + 1});
    return found->second;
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

  [[nodiscard]] std::vector<CallNode> in_depth_first_order(const std::vector<Entry>& entries) const {
    std::vector<std::uint32_t> sizes(nodes_.size(), 1);
    for (std::size_t node = nodes_.size() - 1; node > 0; --node) sizes[nodes_[node].parent] += sizes[node];

    // By parent first, so that a parent has its place before its children get theirs.
    std::vector<NodeId> order(nodes_.size() - 1);
    std::iota(order.begin(), order.end(), 1);
    std::ranges::sort(order, [&](NodeId left, NodeId right) {
      const CallNode& a = nodes_[left];
      const CallNode& b = nodes_[right];
      return std::tie(a.parent, entries[a.entry].name, left) < std::tie(b.parent, entries[b.entry].name, right);
    });

    std::vector<CallNode> result(nodes_.size());
    std::vector<NodeId> places(nodes_.size());
    result[CallTree::kRoot] = nodes_[CallTree::kRoot];
    result[CallTree::kRoot].end = 1;
    for (const NodeId node : order) {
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
  absl::flat_hash_map<std::pair<NodeId, EntryId>, NodeId> children_;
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
