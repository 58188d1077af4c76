#include "doctor/doctor.h"

#include <array>

#include "base/text/quantity.h"
#include "doctor/checks.h"

namespace regprof::doctor {
namespace {

constexpr std::uint64_t kAllTrialsNs = 4'000'000'000;

using Experiment = std::function<Finding()>;

Finding outcome_of(const Experiment& experiment) {
  try {
    return experiment();
  } catch (const Verdict& verdict) {
    return {verdict.status(), verdict.what(), verdict.remedy()};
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
  const Bench bench(monotonic_ns() + kAllTrialsNs);
  std::string_view group = "permissions";
  std::vector<Check> checks{{group, "perf-events", outcome_of(check_perf_events)}};
  const bool events_open = checks.front().finding.status == Status::ok;
  const auto read = [&](std::string_view name, const Experiment& experiment) {
    checks.push_back({group, name, outcome_of(experiment)});
  };
  const auto test = [&](std::string_view name, const Experiment& experiment) {
    read(name, [&] { return events_open ? experiment() : Finding{Status::untestable, "no perf event opens"}; });
  };

  test("kernel-samples", check_kernel_samples);
  read("kernel-names", check_kernel_names);
  test("whole-cpus", check_whole_cpus);

  group = "limits";
  test("ring-memory", check_ring_memory);
  read("sample-rate", check_sample_rate);
  read("descriptors", check_descriptors);

  group = "events";
  for (const std::string_view event : kTriedEvents) test(event, [&] { return check_event(event); });
  test("precision", [&] { return check_precision(bench); });
  test("branch-records", check_branch_records);
  test("default-event", [&] { return check_default_event(bench); });

  group = "registers";
  test("user-registers", [] { return check_granted_registers(PERF_SAMPLE_REGS_USER); });
  test("intr-registers", [] { return check_granted_registers(PERF_SAMPLE_REGS_INTR); });
  test("native-slots", [&] { return check_slots(bench, kernel_abi()); });
  test("compat-slots", [&] { return check_compat_slots(bench); });

  group = "attribution";
  test("skid", [&] { return check_skid(bench); });
  test("two-sets", [&] { return check_interrupt_set(bench); });
  test("two-sets-precise", [&] { return check_precise_interrupt_set(bench); });

  group = "capture";
  test("uprobes", [&] { return check_uprobes(bench); });
  test("breakpoints", [&] { return check_breakpoints(bench); });
  read("ptrace", check_ptrace);
  test("bpf", [&] { return check_bpf(bench); });
  return checks;
}

}  // namespace regprof::doctor
