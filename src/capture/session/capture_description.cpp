#include "capture/session/capture_description.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/text/quantity.h"
#include "capture/events/event_choice.h"
#include "capture/target/procfs.h"
#include "model/usdt.h"

namespace regprof {

std::string describe_sampling(const Event& event) {
  const perf_event_attr& attr = event.attr;
  if (event.role == EventRole::off_cpu) return "waiting time";
  if (event.role == EventRole::call) return (is_usdt_event(event) ? "hits of " : "calls of ") + event.name;
  if (event.role == EventRole::allocation) {
    return attr.sample_period == 1 ? "every allocation"
                                   : "the heap, with a sample every " + format_size(attr.sample_period);
  }
  if (only_counts(event)) return "the count of " + event.name;
  const std::string name = attr.precise_ip != 0 ? event.name + " (precise)" : event.name;
  if (attr.freq) return fmt::format("{} at {} Hz", name, format_count(attr.sample_freq));
  return attr.sample_period == 1 ? "every " + name : fmt::format("{} every {}", name, format_count(attr.sample_period));
}

void note_capture_facts(const CaptureOptions& options, const SampledTime& sampled, bool was_denied_kernel,
                        RecordingInfo& info) {
  CaptureFacts& facts = info.capture;
  facts.is_root = geteuid() == 0 && Restrictions::of_this_process().is_privileged;
  facts.times_calls = options.returns;
  facts.stack_limit_bytes = options.stack_bytes;
  facts.first_rate_limit = facts.last_rate_limit = sample_rate_limit();
  facts.uses_hardware_counter =
      std::ranges::any_of(info.events, [](const Event& event) { return is_hardware_event(event.attr); });
  if (sampled.event() != nullptr) facts.period_ns = period_ns_of(sampled.event()->attr);
  facts.left_out = sampled.left_out();
  if (facts.left_out == LeftOutCode::kernel && was_denied_kernel) facts.left_out = LeftOutCode::kernel_by_force;
}

std::uint64_t sample_rate_limit() {
  return static_cast<std::uint64_t>(kernel_setting("perf_event_max_sample_rate").value_or(0));
}

}  // namespace regprof
