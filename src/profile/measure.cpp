#include "profile/measure.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/quantity.h"

namespace regprof {
namespace {

std::uint64_t scaled_weight(std::uint64_t weight, double scale) {
  if (scale == 1) return weight;
  return static_cast<std::uint64_t>(std::min(static_cast<double>(weight) * scale + 0.5, 0x1p63));
}

bool counts_cycles(Unit unit, std::string_view unit_name) {
  return unit == Unit::events && unit_name.find("cycles") != std::string_view::npos &&
         !unit_name.starts_with("stalled");
}

/// The nanoseconds of CPU time in one unit of an event's weight. Zero if it does not follow CPU time.
double cpu_nanoseconds_per_unit(const ProfileEvent& event) {
  if (event.role != EventRole::counter || event.total.weight == 0) return 0;
  if (event.unit == Unit::nanoseconds) return 1;
  // The kernel tunes the period so that a running task gives `frequency` samples a second.
  if (!counts_cycles(event.unit, event.unit_name) || event.frequency == 0 || event.mixed_rates) return 0;
  const double seconds = static_cast<double>(event.total.samples) / static_cast<double>(event.frequency);
  return seconds * 1e9 / static_cast<double>(event.total.weight);
}

}  // namespace

Amount Measure::amount_of(const ProfileRow& row) const {
  return includes(row.event) ? Amount{row.amount.samples, scaled_weight(row.amount.weight, scales[row.event])}
                             : Amount{};
}

bool Measure::follows_time() const { return unit == Unit::nanoseconds || counts_cycles(unit, unit_name); }

std::string Measure::format_short(std::uint64_t weight) const {
  if (unit == Unit::nanoseconds) return format_duration(weight);
  if (weight < 10'000'000) return format_count(weight);
  double value = static_cast<double>(weight) / 1e6;
  std::string_view prefixes = "MGTPE";
  while (value >= 999.5) {
    value /= 1000;
    prefixes.remove_prefix(1);
  }
  return fmt::format("{:.3g} {}", value, prefixes.front());
}

std::string Measure::format(std::uint64_t weight) const {
  return unit == Unit::nanoseconds ? format_short(weight) : format_short(weight) + " " + unit_name;
}

Measure event_measure(const Profile& profile, EventId event) {
  const ProfileEvent& source = profile.events[event];
  Measure measure{source.name, source.unit, source.unit_name, source.total, std::vector<double>(profile.events.size())};
  measure.scales[event] = 1;
  // To hold a frequency the kernel varies the period: a little for what follows time, wildly for page faults.
  const bool has_even_period = source.frequency == 0 || source.unit == Unit::samples || measure.follows_time();
  measure.is_evenly_sampled =
      source.role == EventRole::counter && source.unit != Unit::custom && !source.mixed_rates && has_even_period;
  return measure;
}

std::vector<Measure> event_measures(const Profile& profile) {
  std::vector<Measure> measures;
  for (EventId event = 0; event < profile.events.size(); ++event) {
    if (profile.events[event].total.samples != 0) measures.push_back(event_measure(profile, event));
  }
  return measures;
}

std::optional<Measure> wall_time_measure(const Profile& profile) {
  Measure measure{"wall time", Unit::nanoseconds, "nanoseconds", {}, std::vector<double>(profile.events.size()), false};
  measure.is_wall_time = true;
  bool has_waiting = false;
  bool has_cpu = false;
  bool has_other_counter = false;
  for (EventId id = 0; id < profile.events.size(); ++id) {
    const ProfileEvent& event = profile.events[id];
    if (event.role == EventRole::off_cpu && event.unit == Unit::nanoseconds) {
      measure.scales[id] = 1;
      has_waiting = true;
    } else if (!has_cpu) {
      // A second clock would count the same time again.
      measure.scales[id] = cpu_nanoseconds_per_unit(event);
      has_cpu = measure.includes(id);
      has_other_counter |= event.role == EventRole::counter && event.total.samples != 0;
    }
  }
  if (!has_waiting || (!has_cpu && has_other_counter)) return std::nullopt;
  for (const ProfileRow& row : profile.rows) measure.total += measure.amount_of(row);
  return measure;
}

Measure main_measure(const Profile& profile) {
  std::vector<Measure> measures = event_measures(profile);
  if (measures.empty()) return {};
  if (auto wall = wall_time_measure(profile)) {
    const auto is_part = [&](const Measure& part) {
      return wall->includes(static_cast<EventId>(std::ranges::find(part.scales, 1.0) - part.scales.begin()));
    };
    if (std::ranges::count_if(measures, is_part) > 1) return std::move(*wall);
  }
  return std::move(measures.front());
}

}  // namespace regprof
