#pragma once

// The one way from a profile's rows to stacks as people read them. Every report, picture and export of stacks but
// pprof, which keeps addresses, comes from this tree, so they agree on inlined calls, broken stacks and waits.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "profile/profile_measure.h"
#include "profile/tree/node_tallies.h"

namespace regprof {

using EntryId = std::uint32_t;

/// What counts as the same thing in a tree or a table.
enum class Grouping : std::uint8_t {
  function,
  name,  ///< Functions with one name, whatever their modules.
  line,
  module,
  thread,
  process,
  label,  ///< The values of `TreeOptions::label_key`.
  frame,  ///< Lines that also agree in their mode, in what they are inlined into, and in being a guess.
  field,  ///< The values of kFieldLabel.
  comm,   ///< Threads with one name, whatever their processes.
};

constexpr std::string_view name(Grouping grouping) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"function", "name", "line", "module", "thread", "process", "label", "frame", "field", "comm"});
  return kNames.at(static_cast<std::size_t>(grouping));
}
constexpr bool is_by_task(Grouping grouping) {
  return grouping == Grouping::thread || grouping == Grouping::process || grouping == Grouping::comm;
}
constexpr bool is_by_label(Grouping grouping) { return grouping == Grouping::label || grouping == Grouping::field; }
/// Whether each sample is in one entry, and its stack is left out.
constexpr bool is_flat(Grouping grouping) { return is_by_task(grouping) || is_by_label(grouping); }

enum class EntryKind : std::uint8_t {
  code,
  task,      ///< A thread, a process or a name of theirs. The root is one too.
  gap,       ///< Stands for the callers that a broken stack lacks.
  waiting,   ///< Tops a stack whose thread did not run.
  label,     ///< A label's value. It is the entry's name under Grouping::label, and else its `label_caption` is.
  no_label,  ///< The samples that lack the label.
};

/// A function, line, module, task or label. Fields that its kind and grouping lack keep their defaults.
struct Entry {
  std::string name;
  EntryKind kind = EntryKind::code;
  Mode mode = Mode::unknown;
  ModuleId module = kNoModule;
  SourceLine source;
  ThreadId thread = 0;
  /// The function that holds the code, and how many inlined calls lead from there to `source`.
  FunctionId holder = kNoFunction;
  std::uint32_t inline_depth = 0;
  bool is_guessed = false;
  bool is_script = false;
  /// For formats that list functions apart from frames: the first entry in the same function, or else this one.
  EntryId first_in_function = 0;

  [[nodiscard]] bool is_label_row() const { return kind == EntryKind::label || kind == EntryKind::no_label; }
  [[nodiscard]] bool is_native_main() const { return name == "main" && !is_script; }
};

/// An entry under one path of callers.
struct CallNode {
  EntryId entry = 0;
  NodeId parent = 0;
  /// One past the last of its descendants.
  NodeId end = 0;
  std::uint32_t depth = 0;
};

struct TreeOptions {
  Grouping grouping = Grouping::function;
  /// Under any grouping but Grouping::label, stacks stand on their value of this label, unless it is empty.
  std::string label_key;
  /// Stacks stand on their thread's name.
  bool shows_threads = false;
  /// Where waits are added to CPU time, "[waiting]" tops them. A measure of waits alone needs no such mark.
  bool marks_waits = false;
  /// Every wait ends in the scheduler, so a table says more if it charges the wait to the last user frame.
  bool charge_waits_to_user = false;
  /// Replaces the functions' own names under Grouping::name.
  std::function<std::string(const ProfileFunction&)> name_of;
};

/// One measure of a profile from the root down, with inlined calls as nodes of their own. Broken stacks stand on a
/// gap that names their reason.
struct CallTree {
  static constexpr NodeId kRoot = 0;
  static constexpr NodeId kNoNode = UINT32_MAX;

  std::vector<Entry> entries;
  /// Depth first. Siblings are in the order of their names, or under Grouping::frame in that of their entries.
  std::vector<CallNode> nodes;
  /// All zero in a bare tree.
  NodeTallies tallies;
  /// For each of the rows that the tree was built from: where its stack ends, or `kNoNode` if it is of another measure.
  std::vector<NodeId> leaves;

  [[nodiscard]] const Entry& entry_of(NodeId node) const { return entries[nodes[node].entry]; }
  [[nodiscard]] Tally tally_of(NodeId node) const { return tallies.of(node, nodes[node].end); }
  [[nodiscard]] Amount self_of(NodeId node) const { return tallies.sum(node, node + 1); }
  [[nodiscard]] Amount total_of(NodeId node) const { return tallies.sum(node, nodes[node].end); }
  [[nodiscard]] Amount total() const { return total_of(kRoot); }

  template <class Visit>
  void for_each_child(NodeId node, Visit visit) const {
    for (NodeId child = node + 1; child < nodes[node].end; child = nodes[child].end) visit(child);
  }
};

[[nodiscard]] CallTree build_call_tree(const Profile& profile, const ProfileMeasure& measure,
                                       const TreeOptions& options);
/// From other rows than the profile's own, such as those of the last seconds.
[[nodiscard]] CallTree build_call_tree(const Profile& profile, std::span<const ProfileRow> rows,
                                       const ProfileMeasure& measure, const TreeOptions& options);

/// Without tallies, which takes less time.
[[nodiscard]] CallTree build_bare_call_tree(const Profile& profile, const ProfileMeasure& measure,
                                            const TreeOptions& options);
/// For formats that list each sample: a bare tree by Grouping::frame, with the rows of all measures.
[[nodiscard]] CallTree build_frame_tree(const Profile& profile, const std::string& label_key = {});

/// What stands for the callers that a broken stack lacks, such as "[truncated]".
[[nodiscard]] std::string gap_name(StackEnd end);
/// The base name, "[unknown]" outside every mapping. A script has as many of its folders as tell it from others.
[[nodiscard]] std::string module_label(const Profile& profile, ModuleId module);

}  // namespace regprof
