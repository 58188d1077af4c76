#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/os/perf_event.h"
#include "model/measure.h"

namespace regprof {

/// What a sample of an event stands for, and so what its weight counts.
enum class EventRole : std::uint8_t {
  counter,     ///< An overflow. The weight is the period.
  call,        ///< An entry to the function that the event is named after. The weight is calls.
  off_cpu,     ///< A thread that waited. The weight is the nanoseconds until it ran again.
  tracking,    ///< Carries mappings and thread names, and no samples.
  wakeup,      ///< A thread woke one that waited. Readers see it only as part of that wait.
  allocation,  ///< A block of the heap, or a mapping. The weight is the bytes that it stands for.
  release,     ///< The end of such a block. Readers see only what follows from it.
  held,  ///< The blocks that were in use at some moment. Readers derive these samples from those of the last two roles.
};

struct EventRoleInfo {
  std::string_view name;
  /// None where the event's attributes decide.
  std::optional<Unit> unit;
  MeasureTraits traits;
};

inline constexpr auto kEventRoles = std::to_array<EventRoleInfo>({
    {"counter", std::nullopt, {.is_statistical = true}},
    {"call", Unit::calls, {.is_at_entry = true}},
    {"off-cpu", Unit::nanoseconds, {.is_duration = true, .is_waiting = true}},
    {"tracking", std::nullopt, {}},
    {"wakeup", std::nullopt, {}},
    {"allocation", Unit::bytes, {.is_statistical = true}},
    {"release", Unit::bytes, {}},
    {"held", Unit::bytes, {.is_statistical = true}},
});

[[nodiscard]] constexpr const EventRoleInfo& role_info(EventRole role) {
  return kEventRoles.at(static_cast<std::size_t>(role));
}

/// Whether it is cpu-clock or task-clock, whose periods are nanoseconds.
[[nodiscard]] inline bool is_cpu_clock(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_SOFTWARE &&
         (attr.config == PERF_COUNT_SW_CPU_CLOCK || attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

/// The CPU time from one sample to the next. Zero if it depends on what the event counts.
[[nodiscard]] inline std::uint64_t period_ns_of(const perf_event_attr& attr) {
  if (attr.freq) return attr.sample_freq != 0 ? 1'000'000'000 / attr.sample_freq : 0;
  return is_cpu_clock(attr) ? attr.sample_period : 0;
}

/// One event of a recording.
struct Event {
  /// In the host's byte order. Fields that the file's version lacks are zero.
  perf_event_attr attr{};
  /// As perf spells it, such as "cycles:u". For a call event, the function as the user typed it.
  std::string name;
  /// The kernel's ids for the event's descriptors, by which records refer to it.
  std::vector<std::uint64_t> ids;
  EventRole role = EventRole::counter;
  /// Its position in RecordingInfo::events.
  std::size_t index = 0;

  [[nodiscard]] const MeasureTraits& traits() const { return role_info(role).traits; }
  /// Whether its samples are something that a profile shows.
  [[nodiscard]] bool has_measure() const {
    return role != EventRole::tracking && role != EventRole::wakeup && role != EventRole::release;
  }
  /// Whether its samples have all of the `PERF_SAMPLE_*` bits in `fields`.
  [[nodiscard]] bool samples(std::uint64_t fields) const { return (attr.sample_type & fields) == fields; }
};

}  // namespace regprof
