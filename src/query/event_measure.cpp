#include "query/event_measure.h"

#include <algorithm>

#include "base/text/text.h"
#include "model/core_event.h"
#include "perfdata/records/event_names.h"
#include "query/names.h"

namespace regprof {
namespace {

/// "cycles" is also "cycles:u" and "cpu_core/cycles/", and "sched_switch" is "sched:sched_switch".
bool matches_name_or_word(std::string_view pattern, std::string_view name) {
  return wildcard_matches(pattern, name) || std::ranges::any_of(split(name, '/'), [&](std::string_view piece) {
           return std::ranges::count(split(piece, ':'), pattern) != 0;
         });
}

Unit unit_of(const Event& event) {
  if (const std::optional<Unit> unit = role_info(event.role).unit) return *unit;
  const perf_event_attr& attr = event.attr;
  const bool has_period = event.samples(PERF_SAMPLE_PERIOD) || (attr.freq == 0 && attr.sample_period != 0);
  if (!has_period) return Unit::samples;
  return is_cpu_clock(attr) ? Unit::nanoseconds : Unit::events;
}

/// Whether the event is to be added to its like on the other kinds of core.
bool joins_other_cores(const CoreEvent& own, const RecordingInfo& info, std::span<const std::string> chosen_events) {
  bool has_other_core = false;
  for (const Event& event : info.events) {
    // An event for all cores has counted the same things once already.
    if (event.name == own.common_name) return false;
    const std::optional<CoreEvent> other = parse_core_event(event.name);
    if (!other || other->common_name != own.common_name) continue;
    const auto names_its_pmu = [&](const std::string& pattern) {
      return event_matches(pattern, event.name) && !matches_name_or_word(pattern, own.common_name);
    };
    if (std::ranges::any_of(chosen_events, names_its_pmu)) return false;
    has_other_core |= other->pmu != own.pmu;
  }
  return has_other_core;
}

}  // namespace

bool event_matches(std::string_view pattern, std::string_view event_name) {
  if (matches_name_or_word(pattern, event_name)) return true;
  const std::optional<CoreEvent> event = parse_core_event(event_name);
  if (!event) return false;
  const std::optional<CoreEvent> wanted = parse_core_event(pattern);
  if (!wanted) return matches_name_or_word(pattern, event->common_name);
  return wanted->pmu == event->pmu &&
         (wanted->common_name == event->counted || wildcard_matches(wanted->common_name, event->common_name));
}

Measure measure_of(const Event& event, const RecordingInfo& info, std::span<const std::string> chosen_events) {
  const std::optional<CoreEvent> core = parse_core_event(event.name);
  const Unit unit = unit_of(event);
  MeasureTraits traits = event.traits();
  // With --heap=1 every block is there, as every large mapping always is.
  if (unit == Unit::bytes && event.attr.sample_period == 1) traits.is_statistical = false;
  return {.name = core && joins_other_cores(*core, info, chosen_events) ? core->common_name : event.name,
          .unit = unit,
          .unit_name = unit == Unit::events ? usual_event_name(core ? std::string_view(core->counted)
                                                                    : without_event_modifiers(event.name))
                                            : std::string(unit_info(unit).name),
          .traits = traits};
}

}  // namespace regprof
