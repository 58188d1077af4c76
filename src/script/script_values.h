#pragma once

// What both forms of `script` take from a sample.

#include "model/sample.h"
#include "perfdata/header/recording_info.h"

namespace regprof {

/// The sample's own period, or else its event's fixed one.
[[nodiscard]] inline std::optional<std::uint64_t> period_of(const Sample& sample) {
  const perf_event_attr& attr = sample.event->attr;
  const bool is_known = sample.raw->has(PERF_SAMPLE_PERIOD) || (attr.freq == 0 && attr.sample_period != 0);
  return is_known ? std::optional(sample.weight) : std::nullopt;
}

/// None where a rule has removed the data address, since this would reveal the same.
[[nodiscard]] inline std::optional<std::uint64_t> physical_address_of(const Sample& sample) {
  const RawSample& raw = *sample.raw;
  const bool is_hidden = raw.has(PERF_SAMPLE_ADDR) ? !sample.data_address : sample.notes.has(Note::skid);
  return raw.has(PERF_SAMPLE_PHYS_ADDR) && !is_hidden ? std::optional(raw.physical_address) : std::nullopt;
}

/// With WEIGHT_STRUCT, the upper half holds other latencies.
[[nodiscard]] inline std::uint64_t latency_of(const RawSample& raw) {
  return raw.has(PERF_SAMPLE_WEIGHT_STRUCT) ? raw.weight & UINT32_MAX : raw.weight;
}

/// The event that a counter read with this id belongs to. Null if it is none of the recording's.
[[nodiscard]] inline const Event* event_of_counter(const RecordingInfo& info, const Sample& sample,
                                                   std::optional<std::uint64_t> id, std::size_t position) {
  if (!id) return position == 0 ? sample.event : nullptr;
  return info.event_with_id(*id);
}

}  // namespace regprof
