#include "capture/events/event_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>

#include "abi/abi.h"
#include "abi/perf_slots.h"
#include "base/os/file.h"
#include "capture/events/spec/event_modifiers.h"
#include "capture/target/procfs.h"

namespace regprof {
namespace {

/// Just off 1 kHz, so that samples do not keep step with the program's own timers.
constexpr std::uint64_t kDefaultFrequencyHz = 999;
constexpr unsigned kBestPrecision = 3;

bool is_cycles(const perf_event_attr& attr) {
  // On a hybrid CPU, the upper half names the PMU.
  return attr.type == PERF_TYPE_HARDWARE && (attr.config & UINT32_MAX) == PERF_COUNT_HW_CPU_CYCLES;
}

/// `level` is "u" or "k".
std::string with_level_modifier(const std::string& name, const std::string& level) {
  const std::size_t separator = name.find_last_of(":/");
  const bool has_modifiers =
      name.ends_with('/') || (separator != std::string::npos && is_modifier_list(name.substr(separator + 1)));
  if (!has_modifiers) return name + ":" + level;
  std::string modifiers = name.substr(separator + 1);
  std::erase_if(modifiers, [](char modifier) { return modifier == 'u' || modifier == 'k' || modifier == 'h'; });
  return name.substr(0, separator + 1) + level + modifiers;
}

/// Such an event would open without the kernel's code, and then stay silent.
bool happens_in_kernel(const perf_event_attr& attr) {
  const bool is_switch = attr.type == PERF_TYPE_SOFTWARE &&
                         (attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr.config == PERF_COUNT_SW_CPU_MIGRATIONS);
  return is_switch || attr.type == PERF_TYPE_TRACEPOINT;
}

Event clock_in_place_of(Event cycles) {
  perf_event_attr& attr = cycles.attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_CPU_CLOCK;
  attr.precise_ip = 0;
  attr.sample_regs_user = 0;
  cycles.name = attr.exclude_kernel ? "cpu-clock:u" : attr.exclude_user ? "cpu-clock:k" : "cpu-clock";
  return cycles;
}

bool is_lone_cycles(const EventGroup& group) { return group.events.size() == 1 && is_cycles(group.events[0].attr); }

/// A group of one, with what that member needs of `group` to open.
EventGroup alone(const Event& member, EventGroup group) {
  group.events = {member};
  group.sampler = 0;
  return group;
}

class EventChooser {
 public:
  EventChooser(const CaptureOptions& options, const EventSupport& support, Diagnostics& diagnostics)
      : options_(options), support_(support), diagnostics_(diagnostics) {}

  void add(const EventGroup& asked) {
    if (!counts_on_chosen_cpus(asked)) return left_out_by_cpus_.push_back(asked);
    EventGroup group = asked;
    const bool all_open_alone = choose_attrs(group);
    // Some events, such as Intel's top-down metrics, open only in a group.
    const int group_error = group.events.size() > 1 ? support_.try_open(group) : 0;
    if (all_open_alone && group_error != 0) return add_members_one_by_one(asked, group_error);
    if (!all_open_alone && is_lone_cycles(group) && options_.branch_filter == 0) {
      refused_cycles_ = std::move(group);
      return;
    }
    if (group.events.size() > 1 ? group_error != 0 : !all_open_alone) refused_.insert(chosen_.size());
    chosen_.push_back(std::move(group));
  }

  std::vector<EventGroup> finish() && {
    leave_out_unsupported_cores();
    if (refused_cycles_) {
      // A hybrid CPU has one cycles event for each kind of core, and the clock stands in for them all at once.
      std::erase_if(chosen_, is_lone_cycles);
      refused_cycles_->core_pmu.reset();
      use_clock_for(refused_cycles_->events.front());
      chosen_.insert(chosen_.begin(), std::move(*refused_cycles_));
    }
    for (const EventGroup& group : left_out_by_cpus_) {
      const std::string cause = fmt::format("-C names no CPU that counts {}", group.events.front().name);
      if (chosen_.empty()) {
        throw UsageError(
            cause, fmt::format("Give -C numbers from {}/{}/cpus.", support_.sources.pmus, group.core_pmu->name()));
      }
      const bool has_other_cores = std::ranges::count(chosen_, group.spelling, &EventGroup::spelling) != 0;
      if (!has_other_cores && !refused_cycles_) diagnostics_.notice(cause + ", so that is left out");
    }
    return std::move(chosen_);
  }

 private:
  [[nodiscard]] bool counts_on_chosen_cpus(const EventGroup& group) const {
    if (!group.core_pmu || options_.cpus.empty()) return true;
    const std::vector<int> cpus = group.core_pmu->cpus();
    return std::ranges::find_first_of(cpus, options_.cpus) != cpus.end();
  }

  void add_members_one_by_one(EventGroup group, int error) {
    const std::string cause =
        fmt::format("the events of {} cannot count at the same time ({})", group.spelling, errno_text(error));
    if (group.reads_counters && !group.is_weak) {
      throw Error(cause, "Put fewer in the group, or add the modifier W to have each sampled by itself.");
    }
    diagnostics_.warn(cause + ", so each is sampled by itself");
    group.reads_counters = false;
    for (const Event& member : group.events) add(alone(member, group));
  }

  /// Gives each member its rate and the best form in which it opens by itself. False if one opens in no form.
  bool choose_attrs(EventGroup& group) {
    bool all_open_alone = true;
    for (std::size_t index = 0; index < group.events.size(); ++index) {
      Event& member = group.events[index];
      const bool samples = !group.reads_counters || index == group.sampler || member.attr.sample_period != 0;
      prepare(member, samples, group);
      if (step_down(member, group)) continue;
      if (group.events.size() > 1 && is_cycles(member.attr) && options_.branch_filter == 0) {
        use_clock_for(member);
      } else {
        all_open_alone = false;
      }
    }
    return all_open_alone;
  }

  void prepare(Event& member, bool samples, EventGroup& group) {
    perf_event_attr& attr = member.attr;
    if (options_.events.empty() && is_cycles(attr) && support_.may_be_precise) attr.precise_ip = kBestPrecision;
    if (options_.all_user || options_.all_kernel) confine_to_level(member);
    group.was_denied_kernel |= leave_out_forbidden_kernel(member);
    if (!samples) {
      // x86 refuses precision for an event that takes no samples.
      attr.precise_ip = 0;
      return;
    }
    set_rate(attr);
    if (!group.reads_counters) return;
    attr.sample_type |= PERF_SAMPLE_READ;
    attr.read_format = PERF_FORMAT_ID;
    if (group.events.size() > 1) attr.read_format |= PERF_FORMAT_GROUP;
  }

  void use_clock_for(Event& cycles) {
    cycles = clock_in_place_of(cycles);
    diagnostics_.notice("this machine has no cycles counter to sample, so cpu-clock is used");
  }

  /// The kinds of core do not all have the same events.
  void leave_out_unsupported_cores() {
    std::set<std::string> opened_spellings;
    for (std::size_t index = 0; index < chosen_.size(); ++index) {
      if (!refused_.contains(index)) opened_spellings.insert(chosen_[index].spelling);
    }
    const std::vector<std::size_t> last_first(refused_.rbegin(), refused_.rend());
    for (const std::size_t index : last_first) {
      const EventGroup& group = chosen_[index];
      if (!group.core_pmu || !opened_spellings.contains(group.spelling)) continue;
      diagnostics_.warn(fmt::format("the cores of {} cannot count {}, so what runs on them is missing from it",
                                    group.core_pmu->name(), group.spelling));
      chosen_.erase(chosen_.begin() + static_cast<std::ptrdiff_t>(index));
    }
  }

  void set_rate(perf_event_attr& attr) {
    const bool counts_hits = attr.type == PERF_TYPE_TRACEPOINT || attr.type == PERF_TYPE_BREAKPOINT;
    if (attr.sample_period == 0) {
      attr.freq = !options_.period && (options_.frequency_hz || !counts_hits);
      attr.sample_period =
          attr.freq ? options_.frequency_hz.value_or(kDefaultFrequencyHz) : options_.period.value_or(1);
    }
    if (!attr.freq || attr.sample_freq <= support_.most_frequency_hz) return;
    attr.sample_freq = support_.most_frequency_hz;
    diagnostics_.notice(fmt::format("the rate is lowered to {} Hz, which is kernel.perf_event_max_sample_rate",
                                    support_.most_frequency_hz));
  }

  void confine_to_level(Event& event) {
    if (happens_in_kernel(event.attr)) {
      if (options_.all_user) diagnostics_.notice(event.name + " only happens in the kernel, so --all-user spares it");
      return;
    }
    const std::string level = options_.all_user ? "u" : "k";
    event.attr.exclude_user = options_.all_kernel;
    event.attr.exclude_kernel = options_.all_user;
    event.attr.exclude_hv = 1;
    event.name = with_level_modifier(event.name, level);
  }

  /// True if it had to.
  bool leave_out_forbidden_kernel(Event& event) {
    perf_event_attr& attr = event.attr;
    const bool needs_kernel = attr.exclude_user || happens_in_kernel(attr);
    if (support_.samples_kernel_code || attr.exclude_kernel || needs_kernel) return false;
    attr.exclude_kernel = 1;
    attr.exclude_hv = 1;
    event.name = with_level_modifier(event.name, "u");
    diagnostics_.notice(
        "only user code is sampled; the kernel's needs sudo, or `sudo sysctl kernel.perf_event_paranoid=1`");
    return true;
  }

  /// Changes the member to the best form in which it opens. False, and no change, if there is none.
  bool step_down(Event& member, const EventGroup& group) {
    const auto opens = [&](const Event& event) { return support_.try_open(alone(event, group)) == 0; };
    std::optional<Event> granted = with_best_precision(member, opens);
    if (!granted) return false;
    const unsigned precision = granted->attr.precise_ip;
    if (precision != member.attr.precise_ip && (!options_.events.empty() || precision == 0)) {
      diagnostics_.notice(fmt::format("{} opens with precision {} of {} at best, so its samples can land a little late",
                                      member.name, precision, kBestPrecision));
    }
    member = *granted;
    granted->attr.sample_regs_user = support_.optional_user_slots;
    if (support_.optional_user_slots != 0 && !only_counts(member) && opens(*granted)) member = *granted;
    return true;
  }

  static std::optional<Event> with_best_precision(Event event, const std::function<bool(const Event&)>& opens) {
    for (unsigned precision = event.attr.precise_ip + 1U; precision-- > 0;) {
      event.attr.precise_ip = precision & kBestPrecision;
      if (opens(event)) return event;
      // AMD's IBS refuses `exclude_guest`, while Apple's PMU and some kinds of PEBS insist on it.
      if (event.attr.exclude_host) continue;
      Event other = event;
      other.attr.exclude_guest = !event.attr.exclude_guest;
      if (opens(other)) return other;
    }
    return std::nullopt;
  }

  const CaptureOptions& options_;
  const EventSupport& support_;
  Diagnostics& diagnostics_;
  std::vector<EventGroup> chosen_;
  /// The indexes of those that do not open.
  std::set<std::size_t> refused_;
  std::optional<EventGroup> refused_cycles_;
  std::vector<EventGroup> left_out_by_cpus_;
};

}  // namespace

EventSupport EventSupport::of_this_machine(const KernelAbilities& kernel,
                                           std::function<int(const EventGroup&)> try_open) {
  const std::optional<Abi> abi = running_kernel_abi();
  return {
      .try_open = std::move(try_open),
      .samples_kernel_code = kernel.samples_kernel_code,
      .most_frequency_hz = static_cast<std::uint64_t>(kernel_setting("perf_event_max_sample_rate").value_or(100'000)),
      // ARM's core PMUs open with any precision level, and ignore it.
      .may_be_precise = abi != Abi::arm64 && abi != Abi::arm32,
      .optional_user_slots = abi ? optional_slots(*abi) : 0};
}

std::vector<EventGroup> choose_events(const CaptureOptions& options, const EventSupport& support,
                                      Diagnostics& diagnostics) {
  std::vector<std::string> specs = options.events;
  // Beside waiting time, CPU time must be in nanoseconds too.
  if (specs.empty() && options.off_cpu) specs.emplace_back("cpu-clock");
  if (specs.empty() && options.calls.empty() && !options.heap_bytes) specs.emplace_back("cycles");

  if (options.all_user && options.all_kernel)
    throw UsageError("--all-user and --all-kernel exclude each other",
                     "Without either, both kinds of code are sampled.");
  if (options.all_kernel && specs.empty())
    throw UsageError("calls and allocations are in user code, so --all-kernel leaves nothing", "Leave it out.");

  EventChooser chooser(options, support, diagnostics);
  for (const std::string& spec : specs) {
    for (const EventGroup& group : parse_events(spec, support.sources)) chooser.add(group);
  }
  return std::move(chooser).finish();
}

Event off_cpu_event(bool samples_kernel_code) {
  // Context-switch records need no privilege. The sample that gives each its stack is taken in the kernel, and does.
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
