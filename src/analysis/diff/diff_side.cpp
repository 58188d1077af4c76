#include "analysis/diff/diff_side.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "profile/timeline.h"

namespace regprof {
namespace {

/// The timeline is cut into this many parts, few enough that each holds many turns of a program's main loop.
constexpr std::size_t kSlices = 8;

/// "module+0xstart" names a function only within one build, so across a rebuild such code is known by its module.
TreeOptions matching_options(const Profile& profile, const Profile& other) {
  absl::flat_hash_set<BuildId> shared_builds;
  for (const ProfileModule& module : other.modules) {
    if (!module.build_id.empty()) shared_builds.insert(module.build_id);
  }
  const auto name_of = [&profile, shared_builds](const ProfileFunction& function) {
    if (function.has_symbol || shared_builds.contains(profile.modules[function.module].build_id)) return function.name;
    const std::string label = module_label(profile, function.module);
    return label.starts_with('[') ? label : "[" + label + "]";
  };
  return {.grouping = Grouping::name, .charge_waits_to_user = true, .name_of = name_of};
}

/// `sum_of_squares` is of the function's samples in each slice.
double dispersion_of(double sum_of_squares, std::uint64_t samples, std::uint64_t all_samples) {
  constexpr double kLeastChanceVariance = 5;
  const double mean = static_cast<double>(samples) / kSlices;
  const double by_chance = mean * (1 - static_cast<double>(samples) / static_cast<double>(all_samples));
  if (by_chance < kLeastChanceVariance) return 1;
  return (sum_of_squares - kSlices * mean * mean) / (kSlices - 1) / by_chance;
}

}  // namespace

DiffSide::DiffSide(const Profile& profile, const ProfileMeasure& measure, const Profile& other)
    : options_(matching_options(profile, other)), breakdown_(build_call_tree(profile, measure, options_)) {
  for (const EntryId entry : breakdown_.ranked(SortKey::total))
    entries_.emplace(breakdown_.tree.entries[entry].name, entry);
  for (const EntrySummary& summary : breakdown_.summaries) {
    selves_.push_back({summary.self});
    totals_.push_back({summary.total});
  }
  if (!profile.timeline.empty()) measure_dispersion(profile, measure);
}

void DiffSide::measure_dispersion(const Profile& profile, const ProfileMeasure& measure) {
  const std::uint64_t all = breakdown_.tree.total().samples;
  std::array<std::vector<TimedSample>, kSlices> slices;
  std::uint64_t seen = 0;
  for (const TimedSample& sample : profile.timeline) {
    if (measure.includes(profile.rows[sample.row].event)) slices.at(seen++ * kSlices / all).push_back(sample);
  }

  std::vector<double> self_squares(selves_.size());
  std::vector<double> total_squares(totals_.size());
  const auto square = [](Amount amount) {
    return static_cast<double>(amount.samples) * static_cast<double>(amount.samples);
  };
  for (const std::vector<TimedSample>& samples : slices) {
    const Breakdown slice(build_call_tree(profile, rows_of_samples(profile, samples), measure, options_));
    for (const EntryId in_slice : slice.ranked(SortKey::total)) {
      const EntryId entry = entries_.at(slice.tree.entries[in_slice].name);
      self_squares[entry] += square(slice.summaries[in_slice].self);
      total_squares[entry] += square(slice.summaries[in_slice].total);
    }
  }
  for (const auto& [name, entry] : entries_) {
    selves_[entry].dispersion = dispersion_of(self_squares[entry], selves_[entry].amount.samples, all);
    totals_[entry].dispersion = dispersion_of(total_squares[entry], totals_[entry].amount.samples, all);
  }
}

std::optional<EntryId> DiffSide::find(const std::string& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

Observation DiffSide::self(const std::string& name) const {
  const auto entry = find(name);
  return entry ? selves_[*entry] : Observation{};
}

Observation DiffSide::total(const std::string& name) const {
  const auto entry = find(name);
  return entry ? totals_[*entry] : Observation{};
}

}  // namespace regprof
