#include "perfdata/read/event_table.h"

#include <fmt/format.h>

#include "perfdata/records/event_names.h"
#include "perfdata/records/record_codec.h"
#include "regprof/error.h"

namespace regprof {

Event& EventTable::add(const perf_event_attr& attr) {
  if (info_.events.size() == limits::kEvents) throw Error(fmt::format("it has more than {} events", limits::kEvents));
  const bool is_dummy = attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY;
  return info_.events.emplace_back(Event{.attr = attr,
                                         .name = name_from_attr(attr),
                                         .role = is_dummy ? EventRole::tracking : EventRole::counter,
                                         .index = info_.events.size()});
}

void EventTable::add_id(Event& event, std::uint64_t id) {
  auto& index_by_id = info_.event_index_by_id;
  if (index_by_id.size() == limits::kEventIds)
    throw Error(fmt::format("it has more than {} event ids", limits::kEventIds));
  if (index_by_id.try_emplace(id, event.index).second) event.ids.push_back(id);
}

Event* EventTable::with_id(std::uint64_t id) const {
  if (last_found_ == nullptr || id != last_id_) {
    const Event* const event = info_.event_with_id(id);
    last_id_ = id;
    last_found_ = event != nullptr ? &info_.events[event->index] : nullptr;
  }
  return last_found_;
}

const Event* EventTable::owner_of(Bytes record) const {
  if (info_.events.empty()) return nullptr;
  const Event& first = info_.events.front();
  if (&first == &info_.events.back()) return &first;
  const std::optional<std::uint64_t> id = record_event_id(record, first.attr, info_.byte_order);
  if (!id) return &first;
  if (const Event* event = with_id(*id)) return event;
  return *id != 0 && record_header(record, info_.byte_order).type == PERF_RECORD_SAMPLE ? nullptr : &first;
}

std::optional<std::uint64_t> EventTable::time_of(Bytes record, const Event& event) const {
  std::optional<std::uint64_t> time;
  if (record_header(record, info_.byte_order).type == PERF_RECORD_SAMPLE) {
    time = record_time(record, event.attr, info_.byte_order);
  } else if (event.attr.sample_id_all != 0) {
    // Some synthesized records lack the sample_id trailer, which only decoding them reveals.
    const Record decoded = decode_record(record, event, info_.byte_order);
    const auto* task = std::get_if<TaskRecord>(&decoded.body);
    if (task == nullptr || event.samples(PERF_SAMPLE_TIME)) time = decoded.origin.time_ns;
  }
  return time == 0 || time == UINT64_MAX ? std::nullopt : time;
}

}  // namespace regprof
