#pragma once

#include <optional>
#include <vector>

#include "profile/profile.h"

namespace regprof {

/// What one table or picture adds up: the events of one measure, or CPU and waiting time together.
struct ProfileMeasure : Measure {
  Amount total;
  /// By EventId: what one unit of the event's weight adds. Zero for an event that is no part of this measure.
  std::vector<double> scales;
  /// The weight of an ordinary sample, if a timer or a counter took them all with one period. Else zero.
  std::uint64_t period = 0;
  bool is_wall_time = false;
  /// The sums of its events' fields.
  double squared_weights = 0;
  std::uint64_t unsampled_weight = 0;

  [[nodiscard]] bool includes(EventId event) const { return event < scales.size() && scales[event] != 0; }
  /// How many samples of equal weight would say as much as its own.
  [[nodiscard]] double effective_samples() const;
  [[nodiscard]] bool overlaps(const ProfileMeasure& other) const;
  [[nodiscard]] Amount amount_of(const ProfileRow& row) const;
};

/// Each of the events' measures once, in the events' order, with or without samples.
[[nodiscard]] std::vector<ProfileMeasure> all_measures(const Profile& profile);
/// Those that have samples.
[[nodiscard]] std::vector<ProfileMeasure> sampled_measures(const Profile& profile);
/// None without waiting time, or if the CPU event's samples cannot be turned into time.
[[nodiscard]] std::optional<ProfileMeasure> wall_time_measure(const Profile& profile);
/// For a format with room for one: wall time if both of its parts have samples, else the first measure that has any.
[[nodiscard]] ProfileMeasure main_measure(const Profile& profile);

}  // namespace regprof
