#include "capture/heap/heap_events.h"

#include <cmath>
#include <random>

#include "capture/events/event_layout.h"
#include "capture/heap/library/protocol.h"

namespace regprof {
namespace {

Event& add_heap_event(std::string name, EventRole role, std::uint64_t period, RecordingInfo& info) {
  // perf gives this kind of event to the samples that it makes up itself.
  perf_event_attr attr = software_event(PERF_COUNT_SW_BPF_OUTPUT);
  attr.sample_period = period;
  attr.sample_id_all = 1;
  attr.sample_type = (kCommonFields & ~std::uint64_t{PERF_SAMPLE_CPU}) | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;
  if (role != EventRole::release) {
    attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = HEAP_REGISTER_SLOTS;
    attr.sample_stack_user = kMostDumpBytes;
  }
  const std::size_t index = info.events.size();
  info.event_index_by_id[index + 1] = index;
  return info.events.emplace_back(
      Event{.attr = attr, .name = std::move(name), .ids = {index + 1}, .role = role, .index = index});
}

}  // namespace

HeapEvents declare_heap_events(std::uint64_t mean_bytes, RecordingInfo& info) {
  HeapEvents events;
  events.allocated = &add_heap_event("allocated", EventRole::allocation, mean_bytes, info);
  add_heap_event("peak", EventRole::held, mean_bytes, info);
  add_heap_event("unfreed", EventRole::held, mean_bytes, info);
  events.mapped = &add_heap_event("mapped", EventRole::allocation, 1, info);
  add_heap_event("peak-mapped", EventRole::held, 1, info);
  add_heap_event("still-mapped", EventRole::held, 1, info);
  Event& freed = add_heap_event("freed", EventRole::release, 1, info);
  // It tells a reader which files are of one recording.
  std::random_device random;
  freed.attr.config1 = std::uint64_t{random()} << 32 | random();
  events.freed = &freed;
  return events;
}

std::uint64_t sampled_block_weight(std::uint64_t size, std::uint64_t mean_bytes) {
  constexpr std::uint64_t kCertainMeans = 64;
  if (mean_bytes == 1 || size == 0 || size / kCertainMeans > mean_bytes) return size;
  const auto bytes = static_cast<double>(size);
  return static_cast<std::uint64_t>(std::llround(bytes / -std::expm1(-bytes / static_cast<double>(mean_bytes))));
}

}  // namespace regprof
