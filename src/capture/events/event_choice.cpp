#include "capture/events/event_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "abi/abi.h"
#include "capture/events/kernel_access.h"
#include "capture/events/spec/event_modifiers.h"
#include "capture/events/spec/event_spec.h"

namespace regprof {
namespace {

/// Just off 1 kHz, so that samples do not keep step with the program's own timers.
constexpr std::uint64_t kDefaultFrequencyHz = 999;
constexpr unsigned kBestPrecision = 3;

bool is_cycles(const perf_event_attr& attr) {
  // On a hybrid CPU, the upper half names the PMU.
  return attr.type == PERF_TYPE_HARDWARE && (attr.config & UINT32_MAX) == PERF_COUNT_HW_CPU_CYCLES;
}

std::string with_user_modifier(const std::string& name) {
  const std::size_t separator = name.find_last_of(":/");
  const bool has_modifiers =
      name.ends_with('/') || (separator != std::string::npos && is_modifier_list(name.substr(separator + 1)));
  if (!has_modifiers) return name + ":u";
  std::string modifiers = name.substr(separator + 1);
  std::erase_if(modifiers, [](char modifier) { return modifier == 'u' || modifier == 'k' || modifier == 'h'; });
  return name.substr(0, separator + 1) + "u" + modifiers;
}

class EventChooser {
 public:
  EventChooser(const CaptureOptions& options, const EventJudge& judge, Diagnostics& diagnostics)
      : options_(options), judge_(judge), diagnostics_(diagnostics) {}

  void add(Event asked, bool is_default) {
    if (is_default && is_cycles(asked.attr) && judge_.may_be_precise) asked.attr.precise_ip = kBestPrecision;
    set_rate(asked.attr);
    leave_out_forbidden_kernel(asked);
    if (std::optional<Event> granted = step_down(asked)) {
      if (granted->attr.precise_ip != asked.attr.precise_ip && (!is_default || granted->attr.precise_ip == 0)) {
        diagnostics_.notice(
            fmt::format("{} opens with precision {} of {} at best, so its samples can land a little late", asked.name,
                        std::uint64_t{granted->attr.precise_ip}, kBestPrecision));
      }
      events_.push_back(std::move(*granted));
    } else if (is_cycles(asked.attr) && options_.branch_filter == 0) {
      refused_cycles_ = std::move(asked);
    } else {
      events_.push_back(std::move(asked));
    }
  }

  /// A hybrid CPU has one cycles event for each kind of core, and the clock stands in for them all at once.
  std::vector<Event> finish() && {
    if (!refused_cycles_) return std::move(events_);
    std::erase_if(events_, [](const Event& event) { return is_cycles(event.attr); });
    Event clock = *refused_cycles_;
    clock.attr.type = PERF_TYPE_SOFTWARE;
    clock.attr.config = PERF_COUNT_SW_CPU_CLOCK;
    clock.attr.precise_ip = 0;
    clock.name = clock.attr.exclude_kernel ? "cpu-clock:u" : clock.attr.exclude_user ? "cpu-clock:k" : "cpu-clock";
    diagnostics_.notice("this machine has no cycles counter to sample, so cpu-clock is used");
    events_.insert(events_.begin(), std::move(clock));
    return std::move(events_);
  }

 private:
  void set_rate(perf_event_attr& attr) {
    const bool counts_hits = attr.type == PERF_TYPE_TRACEPOINT || attr.type == PERF_TYPE_BREAKPOINT;
    if (attr.sample_period == 0) {
      attr.freq = !options_.period && (options_.frequency_hz || !counts_hits);
      attr.sample_period =
          attr.freq ? options_.frequency_hz.value_or(kDefaultFrequencyHz) : options_.period.value_or(1);
    }
    if (!attr.freq || attr.sample_freq <= judge_.most_frequency_hz) return;
    attr.sample_freq = judge_.most_frequency_hz;
    diagnostics_.notice(fmt::format("the rate is lowered to {} Hz, which is kernel.perf_event_max_sample_rate",
                                    judge_.most_frequency_hz));
  }

  void leave_out_forbidden_kernel(Event& event) {
    perf_event_attr& attr = event.attr;
    // An event that only happens in the kernel would open without it, and then stay silent.
    const bool is_switch = attr.type == PERF_TYPE_SOFTWARE && (attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                               attr.config == PERF_COUNT_SW_CPU_MIGRATIONS);
    const bool needs_kernel = attr.exclude_user || attr.type == PERF_TYPE_TRACEPOINT || is_switch;
    if (judge_.samples_kernel_code || attr.exclude_kernel || needs_kernel) return;
    attr.exclude_kernel = 1;
    attr.exclude_hv = 1;
    event.name = with_user_modifier(event.name);
    diagnostics_.notice(
        "only user code is sampled; the kernel's needs sudo, or `sudo sysctl kernel.perf_event_paranoid=1`");
  }

  [[nodiscard]] std::optional<Event> step_down(Event event) const {
    for (unsigned precision = event.attr.precise_ip + 1U; precision-- > 0;) {
      event.attr.precise_ip = precision & kBestPrecision;
      if (judge_.try_open(event) == 0) return event;
      // AMD's IBS refuses `exclude_guest`, while Apple's PMU and some kinds of PEBS insist on it.
      if (event.attr.exclude_host) continue;
      Event other = event;
      other.attr.exclude_guest = !event.attr.exclude_guest;
      if (judge_.try_open(other) == 0) return other;
    }
    return std::nullopt;
  }

  const CaptureOptions& options_;
  const EventJudge& judge_;
  Diagnostics& diagnostics_;
  std::vector<Event> events_;
  std::optional<Event> refused_cycles_;
};

}  // namespace

std::vector<Event> choose_events(const CaptureOptions& options, const EventJudge& judge, Diagnostics& diagnostics) {
  const bool is_default = options.events.empty();
  std::vector<std::string> specs = options.events;
  // Beside waiting time, CPU time must be in nanoseconds too.
  if (is_default && options.off_cpu) specs.emplace_back("cpu-clock");
  if (specs.empty() && options.calls.empty()) specs.emplace_back("cycles");

  EventChooser chooser(options, judge, diagnostics);
  for (const std::string& spec : specs) {
    for (Event& event : parse_events(spec)) chooser.add(std::move(event), is_default);
  }
  return std::move(chooser).finish();
}

bool machine_may_be_precise() { return running_kernel_abi() != Abi::arm64 && running_kernel_abi() != Abi::arm32; }

Event off_cpu_event(bool samples_kernel_code) {
  // The switch records need no permission. The sample just before each one, with its stack, is the kernel's.
  Event event{.attr = software_event(samples_kernel_code ? PERF_COUNT_SW_CONTEXT_SWITCHES : PERF_COUNT_SW_DUMMY),
              .name = "off-cpu",
              .role = EventRole::off_cpu};
  event.attr.exclude_kernel = !samples_kernel_code;
  event.attr.context_switch = 1;
  return event;
}

Event tracking_event() {
  return {.attr = software_event(PERF_COUNT_SW_DUMMY), .name = "dummy:u", .role = EventRole::tracking};
}

bool is_hardware_event(const perf_event_attr& attr) {
  return attr.type != PERF_TYPE_SOFTWARE && attr.type != PERF_TYPE_TRACEPOINT && attr.type != PERF_TYPE_BREAKPOINT;
}

}  // namespace regprof
