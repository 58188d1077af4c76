#pragma once

#include "cli/options/filter_options.h"
#include "cli/options/input_options.h"
#include "profile/profile.h"

namespace regprof {

/// What a command wants in its profile. What it does not ask for is not read.
struct ProfileNeeds {
  bool timeline = false;
  /// Addresses, source files and line numbers: all that is finer than a function.
  bool lines = true;
  /// Sees each sample that passed the filters, after it was added to `profile.rows[row]` with `weight`.
  std::function<void(const Sample& sample, const Profile& profile, std::uint32_t row, std::uint64_t weight)> on_sample;
};

/// Gives samples another weight than their period.
struct CustomWeight {
  /// What to call the unit.
  std::string name;
  /// A sample for which it has no value is left out.
  std::function<std::optional<std::uint64_t>(const Sample&)> of;
};

/// The options of every command that sums samples.
struct ProfileOptions {
  FilterOptions filter;
  bool inlines = true;
  std::optional<CustomWeight> weight;

  /// The filters, and `--no-inline`. They write into this object.
  [[nodiscard]] std::vector<Option> options();

  /// Reads and merges all of the inputs.
  [[nodiscard]] Profile load(const InputOptions& input, const ProfileNeeds& needs, Diagnostics& diagnostics) const;
};

}  // namespace regprof
