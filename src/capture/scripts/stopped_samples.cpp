#include "capture/scripts/stopped_samples.h"

#include <fmt/format.h>

#include "capture/events/event_group.h"
#include "capture/events/event_layout.h"
#include "capture/target/procfs.h"

namespace regprof {
namespace {

/// A stop costs its thread two context switches and the walk. This keeps that to a few percent.
constexpr std::uint64_t kDefaultStopsPerSecond = 499;
constexpr std::size_t kMostQueuedBytes = std::size_t{64} << 20;

/// What only the hardware or the interrupt can tell would be lost.
bool can_be_stopped_for(const Event& event) {
  constexpr std::uint64_t kLostFields = PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_ADDR |
                                        PERF_SAMPLE_READ | PERF_SAMPLE_RAW | PERF_SAMPLE_WEIGHT;
  // A signal would wake a thread that is switching out.
  const bool is_switch = event.attr.type == PERF_TYPE_SOFTWARE && event.attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
  return event.role == EventRole::counter && !only_counts(event) && !is_switch &&
         event.attr.type != PERF_TYPE_BREAKPOINT && (event.attr.sample_type & kLostFields) == 0;
}

StoppingEvent stopping_event_for(const Event& event, const CaptureOptions& options) {
  StoppingEvent stopping{.delivered = &event, .written = {.attr = event.attr}};
  perf_event_attr& attr = stopping.written.attr;
  attr.sample_type = kCommonFields | PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | (attr.freq ? PERF_SAMPLE_PERIOD : 0);
  attr.sample_regs_user = attr.sample_stack_user = 0;
  attr.exclude_callchain_user = 1;
  attr.precise_ip = 0;
  attr.inherit = attr.enable_on_exec = 0;
  attr.read_format = 0;
  if (attr.freq && !options.frequency_hz && attr.sample_freq > kDefaultStopsPerSecond) {
    stopping.thinning = attr.sample_freq / kDefaultStopsPerSecond;
    attr.sample_freq = kDefaultStopsPerSecond;
  }
  return stopping;
}

}  // namespace

StoppedSamples::StoppedSamples(const CaptureOptions& options, const std::deque<Event>& events) : options_(options) {
  for (const Event& event : events) {
    if (can_be_stopped_for(event)) events_.push_back(stopping_event_for(event, options));
  }
}

std::string StoppedSamples::describe_rate() const {
  if (events_.empty() || events_.front().thinning == 1) return {};
  return fmt::format(", {} times a second unless -F says otherwise", kDefaultStopsPerSecond);
}

void StoppedSamples::begin_thread(std::uint32_t tid) {
  const std::lock_guard lock(mutex_);
  queued_bytes_ += queue_.emplace_back(Entry{kernel_time_ns(), tid, std::nullopt, sizeof(Entry)}).bytes;
}

void StoppedSamples::add(const Record& sample) {
  if (queued_bytes_ > kMostQueuedBytes) return;
  OwnedRecord copy(sample);
  auto& raw = std::get<RawSample>(copy.record.body);
  std::size_t bytes = sizeof(Entry) + raw.user_stack.size();
  for (const MemoryRegion& region : raw.memory) bytes += region.bytes.size();
  const std::uint32_t tid = raw.tid;
  // The clock is read under the lock, so that the consumer never finds a sample from a time that it has passed. The
  // thread is still stopped, so its process's mappings at that time are the sample's.
  const std::lock_guard lock(mutex_);
  queued_bytes_ += bytes;
  const std::uint64_t time_ns = kernel_time_ns();
  copy.record.origin.time_ns = raw.time_ns = time_ns;
  queue_.push_back({time_ns, tid, std::move(copy), bytes});
}

std::optional<OwnedRecord> StoppedSamples::take_until(std::uint64_t time_ns) {
  if (queued_bytes_ == 0) return std::nullopt;
  const std::lock_guard lock(mutex_);
  while (!queue_.empty() && queue_.front().time_ns <= time_ns) {
    Entry entry = std::move(queue_.front());
    queue_.pop_front();
    queued_bytes_ -= entry.bytes;
    if (entry.sample) {
      superseded_[{entry.tid, entry.sample->record.event}] = 0;
      return std::move(entry.sample);
    }
    for (const StoppingEvent& event : events_) superseded_[{entry.tid, event.delivered}] = 0;
  }
  return std::nullopt;
}

bool StoppedSamples::supersedes(const Record& record) {
  const auto* sample = superseded_.empty() ? nullptr : std::get_if<RawSample>(&record.body);
  const auto count = sample != nullptr ? superseded_.find({sample->tid, record.event}) : superseded_.end();
  if (count == superseded_.end()) return false;
  // A thread that blocks the signal never stops, and one that has called exec no longer does. Its time must not vanish.
  constexpr std::uint64_t kMostMissedStops = 4;
  const auto event = std::ranges::find(events_, record.event, &StoppingEvent::delivered);
  return ++count->second <= kMostMissedStops * event->thinning;
}

void StoppedSamples::forget(std::uint32_t tid) {
  for (const StoppingEvent& event : events_) superseded_.erase({tid, event.delivered});
}

}  // namespace regprof
