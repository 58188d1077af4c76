#pragma once

#include "analysis/diff/program_change.h"
#include "profile/tree/call_tree.h"

namespace regprof {

/// In a diff by label, it is a value of the label, and has no module and no callees.
struct FunctionChange {
  std::string name;
  /// The module's short name, from the new recording if the function is in it.
  std::string module;
  Change self;
  Change total;
  /// It spends more or less time in callees that did not change for their other callers.
  bool is_in_calls = false;
  EntryKind kind = EntryKind::code;

  /// The one that the function is ranked by.
  [[nodiscard]] const Change& change() const { return is_in_calls ? total : self; }
};

struct ProfileDiff {
  /// Here and below, a weight is that of one run, and samples are those of all.
  ProfileMeasure before;
  ProfileMeasure after;
  std::size_t old_runs = 1;
  std::size_t new_runs = 1;
  RunModel model = RunModel::noisy;
  /// The label whose values are compared. Empty if functions are.
  std::string label_key;
  ProgramChange program;
  /// See NoiseModel::scale.
  double scale = 1;
  /// Real changes by size, then the others by how near they come to being real.
  std::vector<FunctionChange> functions;
  /// What the real slowdowns add, as a percentage of the old total. Functions that are gone are subtracted, so
  /// that renaming one is no slowdown. It is at least the whole program's real change.
  double slowdown_percent = 0;
  /// The new profile, and the change in each of its nodes' totals.
  CallTree tree;
  std::vector<Change> node_changes;
};

/// Compares the first measure that both have in like units, function by function, matched by name. With timelines it
/// judges the noise better. Throws Error if there is no such measure.
[[nodiscard]] ProfileDiff diff_profiles(const Profile& before, const Profile& after, RunModel model);
/// The same for one or more runs a side, whose spread then gives the noise. All are loaded in the same way. With a
/// `label_key`, it compares that label's values, and the stacks of its tree stand on them.
[[nodiscard]] ProfileDiff diff_runs(std::span<const Profile> old_runs, std::span<const Profile> new_runs,
                                    RunModel model, const std::string& label_key = {});

}  // namespace regprof
