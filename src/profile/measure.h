#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

namespace regprof {

/// What one table or picture adds up: one event, or CPU and waiting time together.
struct Measure {
  /// The event's name, or "wall time".
  std::string name;
  Unit unit = Unit::samples;
  std::string unit_name = "samples";
  Amount total;
  /// By EventId: what one unit of the event's weight adds. Zero for an event that is no part of this measure.
  std::vector<double> scales;
  /// Whether a timer or an overflow took every sample at one rate, so that counting them tells the truth.
  bool is_evenly_sampled = true;
  bool is_wall_time = false;

  [[nodiscard]] bool includes(EventId event) const { return event < scales.size() && scales[event] != 0; }
  [[nodiscard]] Amount amount_of(const ProfileRow& row) const;
  /// Whether it is time or cycles.
  [[nodiscard]] bool follows_time() const;
  /// "1.25 s", "3,000 calls", "1.20 G cycles"
  [[nodiscard]] std::string format(std::uint64_t weight) const;
  /// The same without the unit's name, for a column: "1.25 s", "3,000", "1.20 G".
  [[nodiscard]] std::string format_short(std::uint64_t weight) const;
};

[[nodiscard]] Measure event_measure(const Profile& profile, EventId event);
/// One for each event that has samples.
[[nodiscard]] std::vector<Measure> event_measures(const Profile& profile);
/// None without waiting time, or if the CPU event's samples cannot be turned into time.
[[nodiscard]] std::optional<Measure> wall_time_measure(const Profile& profile);
/// For a format with room for one: wall time if both of its parts have samples, else the first event that has any.
[[nodiscard]] Measure main_measure(const Profile& profile);

}  // namespace regprof
