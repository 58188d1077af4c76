#include "capture/accounting/sampled_time.h"

#include <algorithm>

#include "capture/events/event_choice.h"
#include "capture/events/event_group.h"

namespace regprof {
namespace {

bool follows_cpu_time(const Event& event) {
  const bool counts_cycles = is_hardware_event(event.attr) && names_cycles(event.name);
  return event.role == EventRole::counter && !only_counts(event) && (is_cpu_clock(event.attr) || counts_cycles);
}

LeftOutCode left_out_by(const perf_event_attr& attr) {
  if (attr.exclude_user) return LeftOutCode::user;
  return attr.exclude_kernel ? LeftOutCode::kernel : LeftOutCode::none;
}

}  // namespace

SampledTime::SampledTime(const std::deque<Event>& events) : counts_(events.size()) {
  for (const Event& event : events) {
    if (!follows_cpu_time(event)) continue;
    const LeftOutCode left_out = left_out_by(event.attr);
    if (first_ != nullptr && (left_out_ == LeftOutCode::none || left_out != LeftOutCode::none)) continue;
    first_ = &event;
    left_out_ = left_out;
  }
  for (const Event& event : events) {
    if (!follows_cpu_time(event) || is_cpu_clock(event.attr) != is_cpu_clock(first_->attr)) continue;
    const bool has_same_code = left_out_by(event.attr) == left_out_by(first_->attr);
    const bool has_the_rest = !has_same_code && left_out_by(first_->attr) != LeftOutCode::none;
    counts_[event.index] = &event == first_ || has_the_rest || (has_same_code && !is_cpu_clock(event.attr));
    if (has_the_rest) left_out_ = LeftOutCode::none;
  }
}

std::uint64_t SampledTime::time_of(const Record& record) const {
  const auto* sample = std::get_if<RawSample>(&record.body);
  // The idle task's time is accounted to nobody.
  if (sample == nullptr || !counts_[record.event->index] || sample->tid == 0) return 0;
  return is_cpu_clock(record.event->attr) ? sample->period : sample->periods * period_ns_of(record.event->attr);
}

std::uint64_t SampledTime::sum_ns(const TimeAccount& kernels) const {
  if (first_ != nullptr && is_cpu_clock(first_->attr)) return sum_ns_;
  // The kernel shortens a counter's period until it has the frequency, whatever code the counter leaves out. Cycles at
  // a fixed period tell no time at all, and are taken to cover the code that they count.
  std::uint64_t counted_ns = kernels.used_ns();
  if (first_ == nullptr) return counted_ns;
  if (left_out_ == LeftOutCode::kernel) counted_ns = kernels.user_ns;
  if (left_out_ == LeftOutCode::user) counted_ns = kernels.system_ns;
  return first_->attr.freq ? std::min(sum_ns_, counted_ns) : counted_ns;
}

}  // namespace regprof
