#include "doctor/doctor.h"

#include <array>

#include "base/text/quantity.h"
#include "doctor/checks.h"

namespace regprof::doctor {
namespace {

constexpr std::uint64_t kAllExperimentsNs = 4'000'000'000;

using CheckFunction = std::function<Finding()>;

Finding outcome_of(const CheckFunction& check) {
  try {
    return check();
  } catch (const EarlyFinding& early) {
    return {early.status(), early.what(), early.remedy()};
  } catch (const Error& error) {
    return {Status::unavailable, error.what(),
            error.remedy().empty() ? "Run regprof with sudo, outside any container." : error.remedy()};
  }
}

/// As `-e` spells them.
constexpr auto kTriedEvents = std::to_array<std::string_view>(
    {"cpu-clock", "page-faults", "context-switches", "sched:sched_switch", "cycles", "instructions", "cache-misses"});

}  // namespace

std::vector<Check> examine_machine() {
  const ExperimentRunner runner(monotonic_ns() + kAllExperimentsNs);
  std::string_view group = "permissions";
  std::vector<Check> checks{{group, "perf-events", outcome_of(check_perf_events)}};
  const bool events_open = checks.front().finding.status == Status::ok;
  const auto add = [&](std::string_view name, const CheckFunction& check) {
    checks.push_back({group, name, outcome_of(check)});
  };
  const auto add_with_events = [&](std::string_view name, const CheckFunction& check) {
    add(name, [&] { return events_open ? check() : Finding{Status::untestable, "no perf event opens"}; });
  };

  add_with_events("kernel-samples", check_kernel_samples);
  add("kernel-names", check_kernel_names);
  add_with_events("whole-cpus", check_whole_cpus);

  group = "limits";
  add_with_events("ring-memory", check_ring_memory);
  add("sample-rate", check_sample_rate);
  add("descriptors", check_descriptors);

  group = "events";
  for (const std::string_view event : kTriedEvents) add_with_events(event, [&] { return check_event(event); });
  add_with_events("precision", [&] { return check_precision(runner); });
  add_with_events("branch-records", check_branch_records);
  add_with_events("default-event", [&] { return check_default_event(runner); });

  group = "registers";
  add_with_events("user-registers", [] { return check_granted_registers(PERF_SAMPLE_REGS_USER); });
  add_with_events("intr-registers", [] { return check_granted_registers(PERF_SAMPLE_REGS_INTR); });
  add_with_events("native-slots", [&] { return check_slots(runner, kernel_abi()); });
  add_with_events("compat-slots", [&] { return check_compat_slots(runner); });

  group = "attribution";
  add_with_events("skid", [&] { return check_skid(runner); });
  add_with_events("two-sets", [&] { return check_interrupt_set(runner); });
  add_with_events("two-sets-precise", [&] { return check_precise_interrupt_set(runner); });

  group = "capture";
  add_with_events("uprobes", [&] { return check_uprobes(runner); });
  add_with_events("breakpoints", [&] { return check_breakpoints(runner); });
  add("ptrace", check_ptrace);
  add_with_events("bpf", [&] { return check_bpf(runner); });
  return checks;
}

}  // namespace regprof::doctor
