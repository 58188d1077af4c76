#pragma once

#include <absl/container/flat_hash_map.h>

#include "analysis/diff/noise_model.h"
#include "profile/tree/breakdown.h"

namespace regprof {

/// One of two profiles, with its functions under names that mean the same in the other.
class DiffSide {
 public:
  DiffSide(const Profile& profile, const ProfileMeasure& measure, const Profile& other);

  [[nodiscard]] const Breakdown& breakdown() const { return breakdown_; }
  [[nodiscard]] std::optional<EntryId> find(const std::string& name) const;
  /// No samples, for a name that is not here.
  [[nodiscard]] Observation self(const std::string& name) const;
  [[nodiscard]] Observation total(const std::string& name) const;

 private:
  void measure_dispersion(const Profile& profile, const ProfileMeasure& measure);

  TreeOptions options_;
  Breakdown breakdown_;
  absl::flat_hash_map<std::string, EntryId> entries_;
  /// By EntryId.
  std::vector<Observation> selves_;
  std::vector<Observation> totals_;
};

}  // namespace regprof
