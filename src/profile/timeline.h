#pragma once

#include "profile/profile.h"

namespace regprof {

/// The rows that a part of a timeline falls in, with the amounts of that part alone.
template <class Samples>
[[nodiscard]] std::vector<ProfileRow> rows_of_samples(const Profile& profile, const Samples& samples) {
  constexpr std::size_t kUnseen = SIZE_MAX;
  std::vector<std::size_t> places(profile.rows.size(), kUnseen);
  std::vector<ProfileRow> rows;
  for (const TimedSample& sample : samples) {
    if (places[sample.row] == kUnseen) {
      places[sample.row] = rows.size();
      rows.emplace_back(profile.rows[sample.row]).amount = {};
    }
    rows[places[sample.row]].amount += {1, sample.weight};
  }
  return rows;
}

}  // namespace regprof
