// A tree is built in three passes. The first lays each row's stack on its base, which is the root, a thread's name or a
// broken stack's gap. A "visit" remembers where a stack ended on a base, so a row costs only the frames that no earlier
// row had. The second puts the nodes in depth-first order, in which a subtree is a range. The third sums the rows.

#include "profile/tree/call_tree.h"

#include <algorithm>
#include <utility>

#include "profile/next_id.h"
#include "profile/tree/entry_table.h"
#include "profile/trie_edges.h"

namespace regprof {
namespace {

class TreeBuilder {
 public:
  TreeBuilder(const Profile& profile, const ProfileMeasure& measure, const TreeOptions& options)
      : profile_(profile),
        measure_(measure),
        options_(options),
        entries_(profile, options),
        visit_of_(profile.stacks.size()) {
    visits_.reserve(profile.stacks.size());
    nodes_.reserve(profile.stacks.size());
  }

  CallTree build_shape(std::span<const ProfileRow> rows) {
    CallTree tree{.leaves = lay_rows(rows)};
    tree.entries = entries_.take();
    tree.nodes.reserve(nodes_.size());
    in_depth_first_order(tree.entries, [&](Node& node, std::uint32_t depth) {
      node.place = next_id(tree.nodes);
      tree.nodes.push_back({node.entry, nodes_[node.parent].place, node.place + 1, depth});
    });
    for (std::size_t node = tree.nodes.size() - 1; node > 0; --node) {
      NodeId& end = tree.nodes[tree.nodes[node].parent].end;
      end = std::max(end, tree.nodes[node].end);
    }
    for (NodeId& leaf : tree.leaves) {
      if (leaf != CallTree::kNoNode) leaf = nodes_[leaf].place;
    }
    return tree;
  }

  void add_tallies(std::span<const ProfileRow> rows, CallTree& tree) {
    tree.tallies.resize(tree.nodes.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (tree.leaves[row] != CallTree::kNoNode) count_row(rows[row], tree.tallies[tree.leaves[row]]);
    }
    count_guessed_and_inlined(tree);
    for (std::size_t node = tree.nodes.size() - 1; node > 0; --node) {
      tree.tallies[tree.nodes[node].parent].total += tree.tallies[node].total;
    }
  }

 private:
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

  /// Gives each row's leaf.
  std::vector<NodeId> lay_rows(std::span<const ProfileRow> rows) {
    std::vector<NodeId> leaves(rows.size(), CallTree::kNoNode);
    std::vector<std::pair<NodeId, std::uint32_t>> bases_and_rows;
    for (std::uint32_t row = 0; row < rows.size(); ++row) {
      if (!measure_.includes(rows[row].event)) continue;
      if (keeps_row_order()) {
        leaves[row] = lay_row(base_of(rows[row]), rows[row]);
      } else {
        bases_and_rows.emplace_back(base_of(rows[row]), row);
      }
    }
    // With the rows of one base together, each stack is laid on each base once.
    std::ranges::stable_sort(bases_and_rows, {}, &std::pair<NodeId, std::uint32_t>::first);
    for (const auto& [base, row] : bases_and_rows) leaves[row] = lay_row(base, rows[row]);
    return leaves;
  }

  [[nodiscard]] bool keeps_row_order() const { return options_.grouping == Grouping::frame; }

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
    if (is_by_label(options_.grouping)) return child(base, entries_.of_labels(row.labels));
    if (is_by_task(options_.grouping)) return child(base, entries_.of_task(row.thread));
    if (!options_.label_key.empty()) base = child(base, entries_.of_labels(row.labels));
    if (options_.shows_threads) base = child(base, entries_.of_task(row.thread));
    return is_broken(row.end) ? child(base, entries_.of_gap(row.end)) : base;
  }

  [[nodiscard]] bool waits(const ProfileRow& row) const { return profile_.events[row.event].measure.traits.is_waiting; }

  NodeId lay_row(NodeId base, const ProfileRow& row) {
    const NodeId leaf = is_flat(options_.grouping) ? base : lay_stack(base, row);
    return options_.marks_waits && measure_.is_wall_time && waits(row) ? child(leaf, entries_.of_waiting()) : leaf;
  }

  NodeId lay_stack(NodeId base, const ProfileRow& row) {
    if (row.stack == kEmptyStack) return child(base, entries_.of_empty_stack());
    const std::uint32_t visit =
        visit_stack(base, options_.charge_waits_to_user && waits(row) ? user_part(row.stack) : row.stack);
    visits_[visit].samples += row.amount.samples;
    return visits_[visit].node;
  }

  void count_row(const ProfileRow& row, Tally& tally) const {
    const Amount amount = measure_.amount_of(row);
    tally.self += amount;
    tally.total += amount;
    if (waits(row)) tally.waiting += amount.weight;
    if (row.notes.any_correction()) tally.corrected += amount.samples;
  }

  [[nodiscard]] StackId user_part(StackId whole) const {
    for (StackId stack = whole; stack != kEmptyStack; stack = profile_.stacks[stack].caller) {
      if (profile_.frames[profile_.stacks[stack].frame].mode != Mode::kernel) return stack;
    }
    return whole;
  }

  std::uint32_t visit_stack(NodeId base, StackId stack) {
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
        node = child(node, entries_.of_code(frame, line));
      }
      visits_.push_back({base, node, visit, frame_id});
      visit = visit_of_[pending_.back()] = next_id(visits_) - 1;
    }
    return visit;
  }

  void count_guessed_and_inlined(CallTree& tree) {
    for (std::size_t index = visits_.size() - 1; index > 0; --index) {
      const Visit& visit = visits_[index];
      visits_[visit.caller].samples += visit.samples;
      const NodeId caller = visit.caller == 0 ? visit.base : visits_[visit.caller].node;
      const bool is_guessed = is_guess(profile_.frames[visit.frame].via);
      for (NodeId node = visit.node; node != caller; node = nodes_[node].parent) {
        if (is_guessed) tree.tallies[nodes_[node].place].guessed += visit.samples;
        if (nodes_[node].parent != caller) tree.tallies[nodes_[node].place].inlined += visit.samples;
      }
    }
  }

  /// Calls `visit` with each node and its depth. Siblings with one name come in the order of their making.
  template <class Visitor>
  void in_depth_first_order(const std::vector<Entry>& entries, Visitor visit) {
    const auto name_then_age = [&](NodeId node) {
      return std::pair<std::string_view, NodeId>(entries[nodes_[node].entry].name, node);
    };
    std::vector<std::pair<NodeId, std::uint32_t>> to_visit{{CallTree::kRoot, 0}};
    while (!to_visit.empty()) {
      const auto [id, depth] = to_visit.back();
      to_visit.pop_back();
      visit(nodes_[id], depth);
      const auto siblings = std::ssize(to_visit);
      for (NodeId child = nodes_[id].last_child; child != 0; child = nodes_[child].older_sibling) {
        to_visit.emplace_back(child, depth + 1);
      }
      if (keeps_row_order()) continue;
      std::sort(to_visit.begin() + siblings, to_visit.end(), [&](const auto& one, const auto& other) {
        return name_then_age(other.first) < name_then_age(one.first);
      });
    }
  }

  const Profile& profile_;
  const ProfileMeasure& measure_;
  const TreeOptions& options_;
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

CallTree build_call_tree(const Profile& profile, std::span<const ProfileRow> rows, const ProfileMeasure& measure,
                         const TreeOptions& options) {
  TreeBuilder builder(profile, measure, options);
  CallTree tree = builder.build_shape(rows);
  builder.add_tallies(rows, tree);
  return tree;
}

CallTree build_call_tree(const Profile& profile, const ProfileMeasure& measure, const TreeOptions& options) {
  return build_call_tree(profile, profile.rows, measure, options);
}

CallTree build_bare_call_tree(const Profile& profile, const ProfileMeasure& measure, const TreeOptions& options) {
  return TreeBuilder(profile, measure, options).build_shape(profile.rows);
}

CallTree build_frame_tree(const Profile& profile, const std::string& label_key) {
  // The main measure decides whether waits are marked, as it does in a flame graph.
  ProfileMeasure everything = main_measure(profile);
  everything.scales.assign(profile.events.size(), 1);
  return build_bare_call_tree(profile, everything,
                              {.grouping = Grouping::frame, .label_key = label_key, .marks_waits = true});
}

}  // namespace regprof
