// Which events open, and with what.

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "abi/perf_slots.h"
#include "base/text/text.h"
#include "capture/events/event_choice.h"
#include "capture/events/kernel_access.h"
#include "capture/events/spec/core_groups.h"
#include "capture/events/spec/event_spec.h"
#include "doctor/checks.h"

namespace regprof::doctor {
namespace {

int error_of(const perf_event_attr& attr) { return cpu_for(attr) ? 0 : errno; }

/// ARM's PMUs cannot be named in a generic event until Linux 6.6. `record` then leaves the PMU to the CPU, too.
perf_event_attr as_it_opens(const perf_event_attr& attr) {
  return pmu_type_in_config(attr) != 0 && error_of(attr) == ENOENT ? without_pmu_type_in_config(attr) : attr;
}

std::string listed(const std::vector<std::string>& names, std::string_view separator) {
  return join(std::vector<std::string_view>(names.begin(), names.end()), separator);
}

/// The kernel's registers, and those that only 32-bit tasks have, such as ds.
std::vector<RegisterInfo> nameable_registers(Abi kernel) {
  const std::span<const RegisterInfo> native = abi_info(kernel).registers;
  std::vector<RegisterInfo> registers(native.begin(), native.end());
  for (const RegisterInfo& compat : abi_info(compat_abi(kernel)).registers) {
    if (std::ranges::count(native, compat.perf_slot, &RegisterInfo::perf_slot) == 0) registers.push_back(compat);
  }
  std::ranges::sort(registers, {}, &RegisterInfo::perf_slot);
  return registers;
}

std::int64_t count_exact_samples(const ExperimentRunner& runner, std::string_view event, const perf_event_attr& attr) {
  const CountingProgram program = counting_program(kernel_abi());
  std::int64_t exact = 0;
  runner.run({.program = program,
              .event_name = event,
              .attr = attr,
              .wanted_samples = 20,
              .remedy = "Record with `-e cycles`."},
             [&](const RawSample& sample, const UserState*) {
               if ((sample.misc & PERF_RECORD_MISC_EXACT_IP) != 0) ++exact;
               return true;
             });
  return exact;
}

}  // namespace

perf_event_attr granted_event(std::string_view spec) {
  int error = 0;
  const auto support = EventSupport::of_this_machine(probe_kernel(), [&](const EventGroup& group) {
    return error = error_of(as_it_opens(group.events.front().attr));
  });
  CaptureOptions options;
  if (!spec.empty()) options.events.emplace_back(spec);
  Diagnostics ignored_notices;
  Event chosen = choose_events(options, support, ignored_notices).front().events.front();
  chosen.attr = as_it_opens(chosen.attr);
  if (spec.empty()) return chosen.attr;

  perf_event_attr asked = chosen.attr;
  asked.type = parse_events(spec).front().events.front().attr.type;
  const bool fell_back_to_clock = asked.type != chosen.attr.type;
  if (!fell_back_to_clock) error = error_of(chosen.attr);
  if (fell_back_to_clock || error != 0) throw refusal(error != 0 ? error : ENOENT, spec, asked);
  return chosen.attr;
}

perf_event_attr required_cycles(std::string_view spec, std::string_view subject) {
  try {
    return granted_event(spec);
  } catch (const Error&) {
    throw EarlyFinding(Status::untestable,
                       fmt::format("no cycles counter opens, and a software clock has no {}", subject));
  }
}

Finding check_event(std::string_view spec) {
  return {.result = granted_event(spec).exclude_kernel ? "opens, for user code" : "opens"};
}

Finding check_precision(const ExperimentRunner& runner) {
  std::vector<std::string> specs;
  perf_event_attr best{};
  for (unsigned level = 0; level <= 3; ++level) {
    const std::string spec = level == 0 ? "cycles" : "cycles:" + std::string(level, 'p');
    const perf_event_attr attr = required_cycles(spec, "precision levels");
    if (attr.precise_ip != level) continue;
    specs.push_back(spec);
    best = attr;
  }
  Finding finding{
      .result = best.precise_ip == 0 ? "cycles opens with no precision level" : listed(specs, ", ") + " open",
      .facts = {{"level", static_cast<std::int64_t>(best.precise_ip)}}};
  // The first level promises a constant skid, and the others an exact IP.
  if (best.precise_ip == 1) return finding;
  if (best.precise_ip > 1) {
    const std::int64_t exact = count_exact_samples(runner, specs.back(), best);
    finding.facts.push_back({"exact_samples", exact});
    finding.result += exact != 0 ? ", and give exact IPs" : ", but no IP is marked exact";
    if (exact != 0) return finding;
  }
  finding.status = Status::unavailable;
  finding.result += ", so a sample can land a few instructions late";
  finding.remedy = "For exact IPs, record on a CPU with Intel's PEBS, or with sudo on one with AMD's IBS.";
  return finding;
}

Finding check_branch_records() {
  perf_event_attr attr = required_cycles("cycles:u", "branch records");
  attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
  attr.branch_sample_type = parse_branch_filter("any,u");
  if (const int error = error_of(attr); error != 0) throw explain_refusal(error, "cycles:u", attr, {.id = 0});
  return {.result = "cycles opens with branch records, for -b"};
}

Finding check_default_event(const ExperimentRunner& runner) {
  const perf_event_attr attr = granted_event();
  const bool is_counter = is_hardware_event(attr);
  const std::string modifiers = (attr.exclude_kernel ? "u" : "") + std::string(attr.precise_ip, 'p');
  const std::string event =
      fmt::format("{}{}{}", is_counter ? "cycles" : "cpu-clock", modifiers.empty() ? "" : ":", modifiers);
  const CountingProgram program = counting_program(kernel_abi());
  runner.run({.program = program,
              .event_name = event,
              .attr = attr,
              .wanted_samples = 3,
              .remedy = is_counter ? "Record with `-e cpu-clock`." : "Record outside any sandbox or emulator."},
             [&](const RawSample& sample, const UserState*) { return program.holds(sample.ip); });
  return {.result = fmt::format("record uses {}, and its samples arrive", event)};
}

Finding check_granted_registers(std::uint64_t sample_field) {
  perf_event_attr attr = with_registers(granted_event(), sample_field);
  if (const int error = error_of(attr); error != 0) throw refusal(error, "these registers", attr);
  std::vector<std::string> granted;
  std::vector<std::string> refused;
  for (const RegisterInfo& info : nameable_registers(kernel_abi())) {
    (sample_field == PERF_SAMPLE_REGS_USER ? attr.sample_regs_user : attr.sample_regs_intr) = std::uint64_t{1}
                                                                                              << info.perf_slot;
    (cpu_for(attr) ? granted : refused).emplace_back(info.name);
  }
  return {.result = fmt::format("granted: {}{}{}", listed(granted, " "),
                                refused.empty() ? "" : "; refused: ", listed(refused, " ")),
          .facts = {{"granted", granted}, {"refused", refused}}};
}

}  // namespace regprof::doctor
