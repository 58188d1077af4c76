#pragma once

#include <span>

#include "profile/load/load_profile.h"

namespace regprof::store {

/// A sum as the store has it, with every frame of its stack.
struct WholeRow : ProfileRow {
  Mode mode = Mode::unknown;
  double squared_weights = 0;
};

/// The profile that the rows' samples would give if they were read from their files with this filter and these
/// options. The rows refer to `tables`, which gives the result its recordings, totals and events too.
[[nodiscard]] Profile replay_rows(const Profile& tables, std::span<const WholeRow> rows, const FilterSpec& filter,
                                  const LoadOptions& options, Diagnostics& diagnostics);

}  // namespace regprof::store
