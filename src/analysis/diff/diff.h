#pragma once

#include "analysis/diff/program_change.h"
#include "profile/tree/call_tree.h"

namespace regprof {

/// An amount of a function's. `own` is `self` and all the library code below it, down to the user's next function.
enum class Basis : std::uint8_t { self, total, own };

constexpr std::string_view name(Basis basis) {
  return std::to_array<std::string_view>({"self", "total", "own"}).at(static_cast<std::size_t>(basis));
}

/// In a diff by label, it is a value of the label, and has no module and no callees.
struct FunctionChange {
  std::string name;
  /// The module's short name, from the new recording if the function is in it.
  std::string module;
  Change self;
  Change total;
  /// The same as `self`, for a library's function.
  Change own;
  /// It spends more or less time in callees that did not change for their other callers.
  bool is_in_calls = false;
  EntryKind kind = EntryKind::code;
  /// It is the user's own code, as MyCode judges that.
  bool is_mine = false;
  Basis basis = Basis::self;
  /// The function that took its place, or whose place it took. Empty for none.
  std::string counterpart;
  /// The real change from the old one of the two to the new one. Only one of them has it.
  std::optional<Change> replacement;
  /// The user's function below which most of its change lies. Empty for none.
  std::string under;
  /// Its change is a part of another function's, or its counterpart's makes up for it.
  bool is_part = false;
  /// Its own change may be noise, but real ones lie below it that no other function of the user's answers for.
  bool holds_changes = false;

  /// Whether it is listed among the first, as one that changed.
  [[nodiscard]] bool leads() const { return holds_changes || (change().is_real && !is_part); }
  /// The one that the function is judged by.
  [[nodiscard]] const Change& change() const {
    return basis == Basis::self ? self : basis == Basis::total ? total : own;
  }
  /// The one that it is ranked by.
  [[nodiscard]] const Change& net_change() const { return replacement ? *replacement : change(); }
};

struct DiffOptions {
  /// Compares this label's values in place of functions, and the stacks of the tree stand on them.
  std::string label_key;
  /// Whether to fill `ProfileDiff::tree` and `node_changes`, which can take more memory than all else.
  bool with_tree = true;
  /// Without this, every function counts as the user's own.
  bool finds_my_code = true;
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
  /// Real changes by size, those that are parts of others after the rest, and then the others by how near they come to
  /// being real.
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
/// The same for one or more runs a side, whose spread then gives the noise. All are loaded in the same way, and best
/// with `LoadOptions::files`.
[[nodiscard]] ProfileDiff diff_runs(std::span<const Profile> old_runs, std::span<const Profile> new_runs,
                                    RunModel model, const DiffOptions& options = {});

}  // namespace regprof
