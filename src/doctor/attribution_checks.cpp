// How often this machine's samples mislead, in the ways that attribute/ corrects.

#include <fmt/format.h>

#include <cmath>

#include "base/text/quantity.h"
#include "doctor/checks.h"

namespace regprof::doctor {
namespace {

/// A prime, so that samples do not keep step with a loop.
constexpr std::uint64_t kCyclesPeriod = 200'003;
constexpr std::size_t kSkidSamples = 300;
constexpr std::size_t kCountingSamples = 40;
constexpr std::string_view kSilentCounterRemedy = "Record with `-e cpu-clock`.";

perf_event_attr at_fixed_period(perf_event_attr attr) {
  attr.freq = 0;
  attr.sample_period = kCyclesPeriod;
  return attr;
}

struct MixedSetCount {
  std::size_t samples = 0;
  /// Those whose user registers have a pc and a register 0 that were read at different instructions.
  std::size_t mixed = 0;

  [[nodiscard]] double mixed_share() const { return static_cast<double>(mixed) / static_cast<double>(samples); }
};

MixedSetCount sample_counting_program(const ExperimentRunner& runner, std::string_view event,
                                      const perf_event_attr& attr) {
  const CountingProgram program = counting_program(kernel_abi());
  MixedSetCount count;
  const Experiment experiment{program, event, attr, false, nullptr, kCountingSamples, kSilentCounterRemedy};
  count.samples = runner.run(experiment, [&](const RawSample& sample, const UserState*) {
    // At the first instruction the register may not have been written yet.
    if (!program.holds(sample.ip) || sample.ip == program.first_step) return false;
    if (!program.is_consistent(registers_of(sample.user_regs, program.abi))) ++count.mixed;
    return true;
  });
  return count;
}

Finding compare_user_sets(const ExperimentRunner& runner, std::string_view event, const perf_event_attr& attr) {
  const perf_event_attr both = with_registers(attr, PERF_SAMPLE_REGS_INTR);
  if (!cpu_for(both)) return {Status::untestable, "the interrupt set is not granted"};
  const MixedSetCount alone = sample_counting_program(runner, event, attr);
  const MixedSetCount beside = sample_counting_program(runner, event, both);
  const bool changes = std::abs(alone.mixed_share() - beside.mixed_share()) > 0.25;
  std::string result = fmt::format("with {}, asking for the interrupt set {} the user set", event,
                                   changes ? "changes" : "does not change");
  if (alone.mixed + beside.mixed != 0) {
    result += fmt::format(": it mixes two moments in {} of samples without, and {} with; regprof reconciles them",
                          format_share(alone.mixed, alone.samples), format_share(beside.mixed, beside.samples));
  }
  return {.result = result,
          .facts = {{"samples_without", static_cast<std::int64_t>(alone.samples)},
                    {"mixed_without", static_cast<std::int64_t>(alone.mixed)},
                    {"samples_with", static_cast<std::int64_t>(beside.samples)},
                    {"mixed_with", static_cast<std::int64_t>(beside.mixed)}}};
}

}  // namespace

Finding check_skid(const ExperimentRunner& runner) {
  const perf_event_attr attr = at_fixed_period(required_cycles("cycles:u", "skid"));
  const TestProgram program = system_call_program(kernel_abi());
  std::size_t skidded = 0;
  const Experiment experiment{program, "cycles:u", attr, false, nullptr, kSkidSamples, kSilentCounterRemedy};
  const std::size_t samples = runner.run(experiment, [&](const RawSample& sample, const UserState*) {
    // Its IP is the kernel's, or zero where the kernel hides that.
    if (!program.holds(sample.ip)) ++skidded;
    return true;
  });
  return {.result = fmt::format("{} of {} of cycles:u ({}) land in the kernel, in a loop of system calls{}", skidded,
                                format_count(samples, "sample"), format_share(skidded, samples),
                                skidded != 0 ? "; regprof charges them to user code" : ""),
          .facts = {{"samples", static_cast<std::int64_t>(samples)}, {"skidded", static_cast<std::int64_t>(skidded)}}};
}

Finding check_interrupt_set(const ExperimentRunner& runner) {
  return compare_user_sets(runner, "cpu-clock", clock_event());
}

Finding check_precise_interrupt_set(const ExperimentRunner& runner) {
  const perf_event_attr attr = granted_event();
  if (attr.precise_ip == 0) return {Status::untestable, "no precise event is available"};
  return compare_user_sets(runner, "precise cycles", with_registers(at_fixed_period(attr), PERF_SAMPLE_REGS_USER));
}

}  // namespace regprof::doctor
