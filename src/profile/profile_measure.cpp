#include "profile/profile_measure.h"

#include <algorithm>

namespace regprof {
namespace {

std::uint64_t scaled_weight(std::uint64_t weight, double scale) {
  if (scale == 1) return weight;
  return static_cast<std::uint64_t>(std::min(static_cast<double>(weight) * scale + 0.5, 0x1p63));
}

/// See ProfileMeasure::period. To hold a frequency the kernel varies the period of all but a clock, starting from 1.
std::uint64_t period_of(const ProfileEvent& event) {
  const Measure& measure = event.measure;
  if (!measure.traits.is_statistical || measure.unit == Unit::custom || event.mixed_rates) return 0;
  if (measure.unit == Unit::samples) return 1;
  if (event.frequency == 0) return event.period;
  return measure.unit == Unit::nanoseconds ? 1'000'000'000 / event.frequency : 0;
}

/// All the events that have the measure of `first`.
ProfileMeasure gather_events(const Profile& profile, const ProfileEvent& first) {
  ProfileMeasure measure{first.measure, {}, std::vector<double>(profile.events.size()), period_of(first)};
  for (EventId id = 0; id < profile.events.size(); ++id) {
    const ProfileEvent& event = profile.events[id];
    if (event.measure != first.measure) continue;
    measure.scales[id] = 1;
    measure.total += event.total;
    measure.squared_weights += static_cast<double>(event.squared_weights);
    measure.unsampled_weight += event.unsampled_weight;
    if (period_of(event) != measure.period) measure.period = 0;
  }
  return measure;
}

/// The nanoseconds of CPU time in one unit of an event's weight. Zero if it does not follow CPU time.
double cpu_nanoseconds_per_unit(const ProfileEvent& event) {
  if (!event.measure.traits.is_statistical || event.total.weight == 0) return 0;
  if (event.measure.unit == Unit::nanoseconds) return 1;
  // The kernel tunes the period so that a running task gives `frequency` samples a second.
  if (!event.measure.counts_cycles() || event.frequency == 0 || event.mixed_rates) return 0;
  const double seconds = static_cast<double>(event.total.samples) / static_cast<double>(event.frequency);
  return seconds * 1e9 / std::max(static_cast<double>(event.total.weight - event.unsampled_weight), 1.0);
}

/// Makes `part` the CPU time of `wall`, if all of it can be turned into time. Each event has its own scale, as a small
/// core's cycle is longer than a big one's.
bool add_as_cpu_time(const Profile& profile, const ProfileMeasure& part, ProfileMeasure& wall) {
  if (part.total.weight == 0) return false;
  std::vector<double> scales = wall.scales;
  for (EventId id = 0; id < profile.events.size(); ++id) {
    if (!part.includes(id) || profile.events[id].total.weight == 0) continue;
    scales[id] = cpu_nanoseconds_per_unit(profile.events[id]);
    if (scales[id] == 0) return false;
  }
  wall.scales = std::move(scales);
  return true;
}

}  // namespace

double ProfileMeasure::effective_samples() const {
  const auto sum = static_cast<double>(excess_of(total.weight, unsampled_weight));
  return squared_weights == 0 || unit == Unit::custom ? static_cast<double>(total.samples)
                                                      : sum * sum / squared_weights;
}

bool ProfileMeasure::overlaps(const ProfileMeasure& other) const {
  for (EventId event = 0; event < scales.size(); ++event) {
    if (includes(event) && other.includes(event)) return true;
  }
  return false;
}

Amount ProfileMeasure::amount_of(const ProfileRow& row) const {
  return includes(row.event) ? Amount{row.amount.samples, scaled_weight(row.amount.weight, scales[row.event])}
                             : Amount{};
}

std::vector<ProfileMeasure> all_measures(const Profile& profile) {
  std::vector<ProfileMeasure> measures;
  for (EventId id = 0; id < profile.events.size(); ++id) {
    const auto has_event = [&](const ProfileMeasure& known) { return known.includes(id); };
    if (std::ranges::none_of(measures, has_event)) measures.push_back(gather_events(profile, profile.events[id]));
  }
  return measures;
}

std::vector<ProfileMeasure> sampled_measures(const Profile& profile) {
  std::vector<ProfileMeasure> measures = all_measures(profile);
  std::erase_if(measures, [](const ProfileMeasure& measure) { return measure.total == Amount{}; });
  return measures;
}

std::optional<ProfileMeasure> wall_time_measure(const Profile& profile) {
  ProfileMeasure wall{
      {"wall time", Unit::nanoseconds, "nanoseconds"}, {}, std::vector<double>(profile.events.size()), 0, true};
  bool has_waiting = false;
  bool has_cpu = false;
  bool has_other_counter = false;
  for (const ProfileMeasure& part : all_measures(profile)) {
    if (part.traits.is_waiting && part.traits.is_duration) {
      std::ranges::transform(wall.scales, part.scales, wall.scales.begin(), std::plus());
      has_waiting = true;
    } else if (!has_cpu) {
      // A second clock would count the same time again.
      has_cpu = add_as_cpu_time(profile, part, wall);
      has_other_counter |= part.traits.is_statistical && part.total.samples != 0;
    }
  }
  if (!has_waiting || (!has_cpu && has_other_counter)) return std::nullopt;
  for (const ProfileRow& row : profile.rows) wall.total += wall.amount_of(row);
  return wall;
}

ProfileMeasure main_measure(const Profile& profile) {
  std::vector<ProfileMeasure> measures = sampled_measures(profile);
  if (measures.empty()) return {};
  if (auto wall = wall_time_measure(profile)) {
    const auto is_part = [&](const ProfileMeasure& part) { return wall->overlaps(part); };
    if (std::ranges::count_if(measures, is_part) > 1) return std::move(*wall);
  }
  return std::move(measures.front());
}

}  // namespace regprof
