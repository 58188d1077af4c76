#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "analysis/diff/diff.h"
#include "analysis/diff/noise_model.h"
#include "analysis/diff/program_change.h"
#include "analysis/diff/shared_my_code.h"
#include "profile/script_names.h"
#include "profile/tree/breakdown.h"

namespace regprof {

/// One run, and the measure of it that is compared.
struct DiffRun {
  const Profile& profile;
  ProfileMeasure measure;
};

/// The runs of the old or of the new program, with their functions under names that mean the same on the other side.
class DiffSide {
 public:
  /// `all` is the sum of `runs`, and `other` that of the other side's. With a `label_key`, that label's values take
  /// the place of the functions.
  DiffSide(const DiffRun& all, std::span<const DiffRun> runs, const Profile& other, const SharedMyCode& my_code,
           std::string label_key);

  /// The name by which an entry is found. A label's value can be any text, even that of the row without the label.
  [[nodiscard]] static std::string name_of(const Entry& entry) {
    return entry.kind == EntryKind::label ? '=' + entry.name : entry.name;
  }

  /// Of all runs together.
  [[nodiscard]] const Breakdown& breakdown() const { return breakdown_; }
  /// By function, also where the breakdown is by label.
  [[nodiscard]] const CallTree& stacks() const { return stacks_on_labels_ ? *stacks_on_labels_ : breakdown_.tree; }
  [[nodiscard]] std::optional<EntryId> find(const std::string& name) const;
  /// No samples, for a name that is not here.
  [[nodiscard]] Observation self(const std::string& name) const { return observation(name, Basis::self); }
  [[nodiscard]] Observation total(const std::string& name) const { return observation(name, Basis::total); }
  [[nodiscard]] Observation own(const std::string& name) const { return observation(name, Basis::own); }
  /// Of all runs together.
  [[nodiscard]] Amount own_sum(EntryId entry) const { return sums_[entry].at(static_cast<std::size_t>(Basis::own)); }
  [[nodiscard]] bool is_mine(EntryId entry) const { return is_mine_[entry]; }
  /// What `amount`, which is of all runs, is for one.
  [[nodiscard]] Observation observe(Amount amount) const;
  [[nodiscard]] std::span<const RunTotal> run_totals() const { return run_totals_; }

 private:
  static constexpr std::size_t kBases = 3;
  /// By this side's EntryId, and then by Basis.
  template <class Value>
  using ByAmount = std::vector<std::array<Value, kBases>>;

  [[nodiscard]] Observation observation(const std::string& name, Basis basis) const;
  /// `tree` is this side's, or that of a part of it.
  [[nodiscard]] ByAmount<Amount> amounts_in(const CallTree& tree) const;
  [[nodiscard]] TreeOptions options_for(const Profile& profile) const;
  void measure_spread(std::span<const DiffRun> runs);
  void measure_dispersion(const Profile& profile, const ProfileMeasure& measure);

  absl::flat_hash_set<BuildId> other_builds_;
  ScriptNames script_names_;
  std::string label_key_;
  Breakdown breakdown_;
  std::optional<CallTree> stacks_on_labels_;
  absl::flat_hash_map<std::string, EntryId> entries_;
  /// By EntryId.
  std::vector<bool> is_mine_;
  ByAmount<Amount> sums_;
  ByAmount<Observation> observations_;
  std::vector<RunTotal> run_totals_;
};

}  // namespace regprof
