#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "profile/measure.h"

namespace regprof {

using EntryId = std::uint32_t;
using NodeId = std::uint32_t;

/// What counts as the same thing in a tree or a table.
enum class Grouping : std::uint8_t {
  function,
  name,  ///< Functions with one name, whatever their modules.
  line,
  module,
  thread,
  process,
};

constexpr std::string_view name(Grouping grouping) {
  constexpr std::array<std::string_view, 6> kNames{"function", "name", "line", "module", "thread", "process"};
  return kNames.at(static_cast<std::size_t>(grouping));
}
constexpr bool is_by_task(Grouping grouping) { return grouping == Grouping::thread || grouping == Grouping::process; }

enum class EntryKind : std::uint8_t {
  code,
  task,     ///< A thread, a process or a name of theirs. The root is one too.
  gap,      ///< Stands for the callers that a broken stack lacks.
  waiting,  ///< Tops a stack whose thread did not run.
};

/// A function, line, module or task. Fields that its kind and grouping lack keep their defaults.
struct Entry {
  std::string name;
  EntryKind kind = EntryKind::code;
  Mode mode = Mode::unknown;
  ModuleId module = kNoModule;
  SourceLine source;
  ThreadId thread = 0;
};

/// The samples of a node, or of an entry.
struct Tally {
  Amount self;
  Amount total;
  /// Of `self.weight`.
  std::uint64_t waiting = 0;
  /// Of `self.samples`: those that a rule corrected.
  std::uint64_t corrected = 0;
  /// Of `total.samples`: those in which this frame was a guess, and those in which it was inlined.
  std::uint64_t guessed = 0;
  std::uint64_t inlined = 0;
};

/// An entry under one path of callers.
struct CallNode : Tally {
  EntryId entry = 0;
  NodeId parent = 0;
  /// One past the last of its descendants.
  NodeId end = 0;
  std::uint32_t depth = 0;
};

struct TreeOptions {
  Grouping grouping = Grouping::function;
  /// For pictures: stacks stand on their thread's name, and in wall time "[waiting]" tops those that waited.
  bool label_stacks = false;
  /// Every wait ends in the scheduler, so a table says more if it charges the wait to the last user frame.
  bool charge_waits_to_user = false;
  /// Replaces the functions' own names under Grouping::name.
  std::function<std::string(const ProfileFunction&)> name_of;
};

/// One measure of a profile from the root down, with inlined calls as nodes of their own. Broken stacks stand on a
/// gap that names their reason.
struct CallTree {
  static constexpr NodeId kRoot = 0;

  std::vector<Entry> entries;
  /// Depth first, siblings in the order of their names.
  std::vector<CallNode> nodes;

  [[nodiscard]] const Entry& entry_of(NodeId node) const { return entries[nodes[node].entry]; }
  [[nodiscard]] Amount total() const { return nodes[kRoot].total; }

  template <class Visit>
  void for_each_child(NodeId node, Visit visit) const {
    for (NodeId child = node + 1; child < nodes[node].end; child = nodes[child].end) visit(child);
  }
};

[[nodiscard]] CallTree build_call_tree(const Profile& profile, const Measure& measure, const TreeOptions& options);
/// From other rows than the profile's own, such as those of the last seconds.
[[nodiscard]] CallTree build_call_tree(const Profile& profile, std::span<const ProfileRow> rows, const Measure& measure,
                                       const TreeOptions& options);

/// A call tree without its root, and with no figures but each node's own. It takes half the time to make.
struct CallOutline {
  struct Line {
    EntryId entry = 0;
    std::uint32_t depth = 0;
    Amount self;
  };

  std::vector<Entry> entries;
  /// In the order of CallTree::nodes.
  std::vector<Line> lines;
};

[[nodiscard]] CallOutline build_call_outline(const Profile& profile, const Measure& measure,
                                             const TreeOptions& options);

/// The base name, "[unknown]" outside every mapping.
[[nodiscard]] std::string module_label(const Profile& profile, ModuleId module);

}  // namespace regprof
