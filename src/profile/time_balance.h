#pragma once

#include <optional>

#include "profile/profile.h"

namespace regprof {

/// The sum of the time accounts of a profile's recordings. Filters do not change it.
struct TimeBalance : TimeAccount {
  /// Each recording's own, so that one's excess hides no shortfall of another.
  std::uint64_t unsampled_sum_ns = 0;
  /// Whether any of them has one: see `has_shortfall`.
  bool falls_short = false;
  /// False if the samples of one of them tell no time, as those of calls or page faults do.
  bool has_sampled_time = true;

  [[nodiscard]] bool knows_unsampled_time() const { return has_sampled_time || unsampled_sum_ns != 0; }
};

/// None if no recording has an account.
[[nodiscard]] std::optional<TimeBalance> time_balance(const Profile& profile);

}  // namespace regprof
