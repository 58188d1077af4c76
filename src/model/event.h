#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/os/perf_event.h"

namespace regprof {

/// What a sample of an event stands for, and so what its weight counts.
enum class EventRole : std::uint8_t {
  counter,  ///< An overflow. The weight is the period.
  call,     ///< An entry to the function that the event is named after. The weight is calls.
  off_cpu,  ///< A thread that waited. The weight is the nanoseconds until it ran again.
  tracking  ///< Carries mappings and thread names, and no samples.
};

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

  /// Whether its samples have all of the `PERF_SAMPLE_*` bits in `fields`.
  [[nodiscard]] bool samples(std::uint64_t fields) const { return (attr.sample_type & fields) == fields; }
};

}  // namespace regprof
