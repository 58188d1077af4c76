#include "capture/scripts/stopped_samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "capture/events/event_choice.h"
#include "capture/events/event_layout.h"
#include "capture/target/procfs.h"
#include "model/time_account.h"

namespace regprof {
namespace {

/// A stop costs its thread two context switches and the walk. This keeps that to a few percent.
constexpr std::uint64_t kDefaultStopsPerSecond = 249;
constexpr std::size_t kMostQueuedBytes = std::size_t{64} << 20;

/// What only the hardware or the interrupt can tell would be lost.
bool can_be_stopped_for(const Event& event) {
  constexpr std::uint64_t kLostFields = PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_ADDR |
                                        PERF_SAMPLE_READ | PERF_SAMPLE_RAW | PERF_SAMPLE_WEIGHT;
  // The kernel's other software events happen in its own code.
  const bool is_counter = is_cpu_clock(event.attr) || is_hardware_event(event.attr);
  return event.role == EventRole::counter && is_counter && !only_counts(event) && !event.attr.exclude_user &&
         (event.attr.sample_type & kLostFields) == 0;
}

StoppingEvent stopping_event_for(const Event& event, const CaptureOptions& options) {
  StoppingEvent stopping{.delivered = &event, .written = {.attr = event.attr}};
  perf_event_attr& attr = stopping.written.attr;
  attr.sample_type = kCommonFields | PERF_SAMPLE_IP | (attr.freq ? PERF_SAMPLE_PERIOD : 0);
  attr.sample_regs_user = attr.sample_stack_user = 0;
  attr.exclude_kernel = 1;
  attr.exclude_callchain_user = attr.exclude_callchain_kernel = 0;
  attr.precise_ip = 0;
  attr.inherit = attr.enable_on_exec = 0;
  attr.read_format = 0;
  if (attr.freq && !options.frequency_hz && attr.sample_freq > kDefaultStopsPerSecond) {
    stopping.thinning = attr.sample_freq / kDefaultStopsPerSecond;
    attr.sample_freq = kDefaultStopsPerSecond;
  }
  return stopping;
}

std::size_t hash_of_registers(const RawSample& sample) {
  return std::hash<std::string_view>{}(text_of(sample.user_regs.values.bytes()));
}

}  // namespace

StoppedSamples::StoppedSamples(const CaptureOptions& options, const std::deque<Event>& events, Diagnostics& diagnostics)
    : options_(options), diagnostics_(diagnostics) {
  for (const Event& event : events) {
    if (can_be_stopped_for(event)) events_.push_back(stopping_event_for(event, options));
  }
}

std::string StoppedSamples::describe_rate() const {
  if (events_.empty() || events_.front().thinning == 1) return {};
  return fmt::format(", {} times a second unless -F says otherwise", kDefaultStopsPerSecond);
}

void StoppedSamples::add(const Record& sample) {
  if (queued_bytes_ > kMostQueuedBytes) return;
  OwnedRecord copy(sample);
  auto& raw = std::get<RawSample>(copy.record.body);
  std::size_t bytes = sizeof(Entry) + raw.user_stack.size();
  for (const MemoryRegion& region : raw.memory) bytes += region.bytes.size();
  // The clock is read under the lock, so that the consumer never finds a sample from a time that it has passed. The
  // thread is still stopped, so its process's mappings at that time are the sample's.
  const std::lock_guard lock(mutex_);
  queued_bytes_ += bytes;
  const Stop stop{kernel_time_ns(), raw.tid, hash_of_registers(raw)};
  copy.record.origin.time_ns = raw.time_ns = stop.time_ns;
  queue_.push_back({stop, std::move(copy), bytes});
}

std::optional<OwnedRecord> StoppedSamples::take_until(std::uint64_t time_ns) {
  // The two events run apart, so in a thread that is often in the kernel several stops in a row can fail to come.
  constexpr std::uint64_t kMostMissedStops = 6;
  if (queued_bytes_ == 0) return std::nullopt;
  const std::lock_guard lock(mutex_);
  while (!queue_.empty() && queue_.front().stop.time_ns <= time_ns) {
    Entry entry = std::move(queue_.front());
    queue_.pop_front();
    queued_bytes_ -= entry.bytes;
    const Event* event = entry.sample.record.event;
    const std::uint64_t thinning = std::ranges::find(events_, event, &StoppingEvent::delivered)->thinning;
    const Thread before = std::exchange(threads_[{entry.stop.tid, event}], {entry.stop, kMostMissedStops * thinning});
    // Otherwise the kernel's samples were kept for the time that this one stands for.
    if (before.allowance != 0) return std::move(entry.sample);
  }
  return std::nullopt;
}

SampleFate StoppedSamples::fate_of(const Record& record) {
  const auto* sample = threads_.empty() ? nullptr : std::get_if<RawSample>(&record.body);
  const auto found = sample != nullptr ? threads_.find({sample->tid, record.event}) : threads_.end();
  if (found == threads_.end()) return SampleFate::kept;
  Thread& thread = found->second;
  if (sample->mode() == Mode::kernel && !record.event->attr.exclude_kernel) {
    return falls_in_stop(*sample, thread.last_stop) ? SampleFate::cost_of_stop : SampleFate::kept;
  }
  if (thread.allowance == 0) return SampleFate::kept;
  --thread.allowance;
  return SampleFate::superseded;
}

/// During a stop, the thread's user registers are the stop's own. That stop may still be in the queue.
bool StoppedSamples::falls_in_stop(const RawSample& sample, const Stop& last_stop) {
  constexpr std::size_t kMostStopsAhead = 256;
  const std::size_t hash = hash_of_registers(sample);
  const auto is_its = [&](const Stop& stop) { return stop.tid == sample.tid && stop.registers_hash == hash; };
  if (is_its(last_stop)) return true;
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : queue_ | std::views::take(kMostStopsAhead)) {
    if (entry.stop.tid == sample.tid) return is_its(entry.stop);
  }
  return false;
}

void StoppedSamples::forget(std::uint32_t tid) {
  for (const StoppingEvent& event : events_) threads_.erase({tid, event.delivered});
}

}  // namespace regprof
