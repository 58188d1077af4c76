// A tree is built from the root down, straight into depth-first order, so it needs no table of edges and no second
// copy.
//
// A "cursor" is one way by which samples reach a node. The cursors with one parent and one entry make a node, and then
// each moves on to what comes next, which gives the cursors of that node's children. A row has its own cursor through
// its base (a label, a thread's name, a broken stack's gap) and up to its outermost function. There, the stacks of all
// the rows that came along are linked from caller to callee, and one cursor follows each stack for all of its rows.

#include "profile/tree/call_tree.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "profile/next_id.h"
#include "profile/tree/entry_table.h"

namespace regprof {
namespace {

class TreeBuilder {
 public:
  TreeBuilder(const Profile& profile, std::span<const ProfileRow> rows, const ProfileMeasure& measure,
              const TreeOptions& options, bool with_tallies)
      : profile_(profile),
        rows_(rows),
        measure_(measure),
        options_(options),
        with_tallies_(with_tallies),
        entries_(profile, options) {}

  CallTree build() {
    tree_.leaves.assign(rows_.size(), CallTree::kNoNode);
    make_entries();
    // Pages that are never touched cost nothing, while a vector that grows holds two copies at once.
    tree_.nodes.reserve(most_nodes_on_one_base_);
    tree_.nodes.push_back({.end = 1});
    for (std::uint32_t row = 0; row < rows_.size(); ++row) {
      if (measure_.includes(rows_[row].event)) push_row(row, 0, CallTree::kRoot);
    }
    sort_cursors_from(0);
    while (!cursors_.empty()) add_node();

    for (std::size_t node = tree_.nodes.size() - 1; node > 0; --node) {
      NodeId& end = tree_.nodes[tree_.nodes[node].parent].end;
      end = std::max(end, tree_.nodes[node].end);
    }
    tree_.entries = entries_.take();
    return std::move(tree_);
  }

 private:
  using Base = absl::InlinedVector<EntryId, 4>;
  /// A StackId, or `first_row_link_` plus the number of a row. Zero ends a list.
  using Link = std::uint32_t;

  struct Cursor {
    enum class Kind : std::uint8_t {
      base,       ///< A row, at this step of its base.
      outermost,  ///< A row, at the first function of its stack.
      stack,      ///< A stack, at this line of its leaf frame.
      waiting,    ///< A row, at the mark that tops a wait.
    };
    Kind kind;
    NodeId parent;
    EntryId entry;
    /// The row or the stack.
    std::uint32_t item;
    /// The step or the line.
    std::uint32_t place = 0;
  };

  [[nodiscard]] bool waits(const ProfileRow& row) const { return profile_.events[row.event].measure.traits.is_waiting; }
  [[nodiscard]] bool is_marked(const ProfileRow& row) const {
    return options_.marks_waits && measure_.is_wall_time && waits(row);
  }
  [[nodiscard]] const ProfileFrame& leaf_of(StackId stack) const {
    return profile_.frames[profile_.stacks[stack].frame];
  }

  /// Empty if the tree shows none of the row's frames.
  [[nodiscard]] StackId shown_stack(const ProfileRow& row) const {
    if (is_flat(options_.grouping)) return kEmptyStack;
    if (!options_.charge_waits_to_user || !waits(row)) return row.stack;
    for (StackId stack = row.stack; stack != kEmptyStack; stack = profile_.stacks[stack].caller) {
      if (leaf_of(stack).mode != Mode::kernel) return stack;
    }
    return row.stack;
  }

  Base base_of(const ProfileRow& row) {
    if (is_by_label(options_.grouping)) return {entries_.of_labels(row.labels)};
    if (is_by_task(options_.grouping)) return {entries_.of_task(row.thread)};
    Base base;
    if (!options_.label_key.empty()) base.push_back(entries_.of_labels(row.labels));
    if (options_.shows_threads) base.push_back(entries_.of_task(row.thread));
    if (is_broken(row.end)) base.push_back(entries_.of_gap(row.end));
    if (row.stack == kEmptyStack) base.push_back(entries_.of_empty_stack());
    return base;
  }

  /// Numbers the entries, callers before their callees, and ranks them as siblings. It also finds where each row's
  /// stack starts.
  void make_entries() {
    // By StackId: the entry of the outermost function. Zero, which is the root's, until the stack has been seen.
    std::vector<EntryId> outermost(is_flat(options_.grouping) ? 1 : profile_.stacks.size());
    outermost_of_row_.resize(rows_.size());
    std::vector<StackId> unseen;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      if (!measure_.includes(rows_[row].event)) continue;
      most_nodes_on_one_base_ += base_of(rows_[row]).size() + 1;
      StackId stack = shown_stack(rows_[row]);
      for (; stack != kEmptyStack && outermost[stack] == 0; stack = profile_.stacks[stack].caller)
        unseen.push_back(stack);
      EntryId first = outermost[stack];
      for (; !unseen.empty(); unseen.pop_back()) {
        const ProfileFrame& frame = leaf_of(unseen.back());
        for (std::uint32_t line = frame.line_count; line-- > 0;) {
          const EntryId entry = entries_.of_code(frame, line);
          if (first == 0) first = entry;
        }
        outermost[unseen.back()] = first;
        most_nodes_on_one_base_ += frame.line_count;
      }
      outermost_of_row_[row] = first;
      if (is_marked(rows_[row])) entries_.of_waiting();
    }
    first_callees_ = std::move(outermost);
    std::ranges::fill(first_callees_, 0);
    first_row_link_ = next_id(first_callees_);
    siblings_.resize(first_callees_.size() + rows_.size());
    rank_entries();
  }

  void rank_entries() {
    const std::vector<Entry>& entries = entries_.all();
    std::vector<EntryId> order(entries.size());
    std::iota(order.begin(), order.end(), 0);
    if (options_.grouping != Grouping::frame)
      std::ranges::stable_sort(order, {}, [&](EntryId entry) { return std::string_view(entries[entry].name); });
    ranks_.resize(order.size());
    for (std::uint32_t rank = 0; rank < order.size(); ++rank) ranks_[order[rank]] = rank;
  }

  /// The cursors are a stack, so the first sibling goes last.
  void sort_cursors_from(std::size_t first) {
    std::ranges::sort(std::span(cursors_).subspan(first), std::greater{},
                      [&](const Cursor& cursor) { return ranks_[cursor.entry]; });
  }

  void add_node() {
    const Cursor top = cursors_.back();
    const NodeId node = next_id(tree_.nodes);
    tree_.nodes.push_back({top.entry, top.parent, node + 1, tree_.nodes[top.parent].depth + 1});
    for (; !cursors_.empty() && cursors_.back().parent == top.parent && cursors_.back().entry == top.entry;
         cursors_.pop_back()) {
      const Cursor& cursor = cursors_.back();
      if (cursor.kind == Cursor::Kind::outermost) {
        link_row(cursor.item);
      } else {
        arrived_.push_back(cursor);
      }
    }
    const std::size_t first_child = cursors_.size();
    if (with_tallies_ && first_callees_[kEmptyStack] != 0) count_marked_stacks();
    for (Link link = std::exchange(first_callees_[kEmptyStack], 0); link != 0; link = siblings_[link])
      arrived_.push_back({Cursor::Kind::stack, top.parent, top.entry, link, leaf_of(link).line_count - 1});

    while (!arrived_.empty()) {
      const Cursor cursor = arrived_.back();
      arrived_.pop_back();
      move_on(cursor, node);
    }
    sort_cursors_from(first_child);
  }

  void move_on(const Cursor& cursor, NodeId node) {
    if (cursor.kind == Cursor::Kind::base) return push_row(cursor.item, cursor.place + 1, node);
    if (cursor.kind == Cursor::Kind::waiting) return end_row(cursor.item, node);
    // A cursor that came from the node itself stayed in its module.
    if (with_tallies_ && cursor.parent != node) add_marks(cursor, node);
    if (cursor.place != 0) return push_stack(cursor.item, cursor.place - 1, node);
    for (Link link = std::exchange(first_callees_[cursor.item], 0); link != 0; link = siblings_[link]) {
      if (link < first_row_link_) {
        push_stack(link, leaf_of(link).line_count - 1, node);
      } else {
        top_off_row(link - first_row_link_, node);
      }
    }
  }

  void push_row(std::uint32_t row, std::uint32_t step, NodeId parent) {
    const Base base = base_of(rows_[row]);
    if (step < base.size()) return cursors_.push_back({Cursor::Kind::base, parent, base[step], row, step});
    if (outermost_of_row_[row] == 0) return top_off_row(row, parent);
    cursors_.push_back({Cursor::Kind::outermost, parent, outermost_of_row_[row], row});
  }

  void push_stack(StackId stack, std::uint32_t line, NodeId parent) {
    const EntryId entry = entries_.of_code(leaf_of(stack), line);
    const bool stays = options_.grouping == Grouping::module && entry == tree_.nodes[parent].entry;
    (stays ? arrived_ : cursors_).push_back({Cursor::Kind::stack, parent, entry, stack, line});
  }

  void top_off_row(std::uint32_t row, NodeId node) {
    if (!is_marked(rows_[row])) return end_row(row, node);
    cursors_.push_back({Cursor::Kind::waiting, node, entries_.of_waiting(), row});
  }

  void end_row(std::uint32_t id, NodeId node) {
    const ProfileRow& row = rows_[id];
    tree_.leaves[id] = node;
    if (with_tallies_) tree_.tallies.add_self(node, measure_.amount_of(row), waits(row), row.notes.any_correction());
  }

  /// Makes the row a callee of its stack, and so on outwards, up to a stack that another row has linked.
  void link_row(std::uint32_t row) {
    Link link = first_row_link_ + row;
    for (StackId stack = shown_stack(rows_[row]);; link = std::exchange(stack, profile_.stacks[stack].caller)) {
      siblings_[link] = std::exchange(first_callees_[stack], link);
      if (siblings_[link] != 0 || stack == kEmptyStack) return;
    }
  }

  [[nodiscard]] static bool has_marks(const ProfileFrame& frame) { return frame.line_count > 1 || is_guess(frame.via); }

  /// Walks the stacks that were just linked. The samples of one are those that the walk meets while it is inside it.
  void count_marked_stacks() {
    std::vector<std::pair<StackId, std::uint64_t>> entered_at;
    std::uint64_t samples = 0;
    for (Link link = first_callees_[kEmptyStack]; link != 0 || !entered_at.empty();) {
      if (link == 0) {
        const auto [stack, samples_before] = entered_at.back();
        entered_at.pop_back();
        if (has_marks(leaf_of(stack))) marked_samples_[stack] = samples - samples_before;
        link = siblings_[stack];
      } else if (link < first_row_link_) {
        entered_at.emplace_back(link, samples);
        link = first_callees_[link];
      } else {
        samples += rows_[link - first_row_link_].amount.samples;
        link = siblings_[link];
      }
    }
  }

  void add_marks(const Cursor& cursor, NodeId node) {
    const ProfileFrame& frame = leaf_of(cursor.item);
    const bool is_inlined = cursor.place + 1 < frame.line_count;
    if (!is_inlined && !is_guess(frame.via)) return;
    const std::uint64_t samples = marked_samples_.at(cursor.item);
    tree_.tallies.add_marks(node, is_guess(frame.via) ? samples : 0, is_inlined ? samples : 0);
  }

  const Profile& profile_;
  std::span<const ProfileRow> rows_;
  const ProfileMeasure& measure_;
  const TreeOptions& options_;
  bool with_tallies_;
  EntryTable entries_;
  CallTree tree_;
  std::size_t most_nodes_on_one_base_ = 1;
  /// By EntryId: its place among siblings.
  std::vector<std::uint32_t> ranks_;
  /// Zero for a row whose stack is not shown.
  std::vector<EntryId> outermost_of_row_;
  /// By StackId. A list is emptied as a cursor passes it, so the rows of the next base find none.
  std::vector<Link> first_callees_;
  /// By Link.
  std::vector<Link> siblings_;
  Link first_row_link_ = 0;
  /// Of the linked stacks whose leaf frame is a guess or has inlined calls.
  absl::flat_hash_map<StackId, std::uint64_t> marked_samples_;
  /// Those whose nodes are still to be made, and those at the newest node.
  std::vector<Cursor> cursors_;
  std::vector<Cursor> arrived_;
};

}  // namespace

CallTree build_call_tree(const Profile& profile, std::span<const ProfileRow> rows, const ProfileMeasure& measure,
                         const TreeOptions& options) {
  return TreeBuilder(profile, rows, measure, options, true).build();
}

CallTree build_call_tree(const Profile& profile, const ProfileMeasure& measure, const TreeOptions& options) {
  return build_call_tree(profile, profile.rows, measure, options);
}

CallTree build_bare_call_tree(const Profile& profile, const ProfileMeasure& measure, const TreeOptions& options) {
  return TreeBuilder(profile, profile.rows, measure, options, false).build();
}

CallTree build_frame_tree(const Profile& profile, const std::string& label_key) {
  // The main measure decides whether waits are marked, as it does in a flame graph.
  ProfileMeasure everything = main_measure(profile);
  everything.scales.assign(profile.events.size(), 1);
  return build_bare_call_tree(profile, everything,
                              {.grouping = Grouping::frame, .label_key = label_key, .marks_waits = true});
}

}  // namespace regprof
