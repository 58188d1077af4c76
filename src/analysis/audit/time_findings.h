#pragma once

// What a profile lacks of the time that its target used, and what the recording did to that time.

#include "analysis/audit/audit.h"

namespace regprof {

/// A finding of the kind "unsampled" for each cause, with its share of the CPU time and its verdict.
[[nodiscard]] std::vector<Finding> find_unsampled_time(const Profile& profile);

/// Findings of the kinds "slowdown", "thinned" and "rate-limit-lowered", with their verdicts.
[[nodiscard]] std::vector<Finding> find_sampling_effects(const Profile& profile);

}  // namespace regprof
