// Whether planted values come back, by each way that regprof has of taking a sample.

#include <fmt/format.h>
#include <linux/hw_breakpoint.h>

#include <bit>

#include "capture/bpf/bpf_capture.h"
#include "capture/bpf/protocol.h"
#include "capture/calls/uprobe_table.h"
#include "capture/events/spec/event_spec.h"
#include "capture/events/spec/pmu_folder.h"
#include "capture/rings/batch.h"
#include "doctor/checks.h"
#include "doctor/planted.h"

namespace regprof::doctor {
namespace {

constexpr std::size_t kPlantedSamples = 5;
constexpr std::uint32_t kPlantedStackBytes = 64;

/// Checks the registers at a uprobe or a breakpoint on the program's entry.
void trap_at_entry(const ExperimentRunner& runner, const PlantedProgram& program, Experiment experiment) {
  experiment.attr.sample_period = 1;
  const PlantedValues planted{program, experiment.remedy};
  runner.run(experiment, [&](const RawSample& sample, const UserState*) {
    planted.require_registers(sample.user_regs, program.entry, "user set");
    return true;
  });
}

}  // namespace

Finding check_slots(const ExperimentRunner& runner, Abi task) {
  const PlantedProgram program = planted_program(task);
  const PlantedValues planted{program, "Do not trust such tasks' stacks or registers here; use another kernel."};
  perf_event_attr attr = clock_event();
  attr.sample_type |= PERF_SAMPLE_STACK_USER;
  attr.sample_stack_user = kPlantedStackBytes;
  const bool has_both_sets = cpu_for(with_registers(attr, PERF_SAMPLE_REGS_INTR)).has_value();
  if (has_both_sets) attr = with_registers(attr, PERF_SAMPLE_REGS_INTR);

  const Experiment experiment{program, "cpu-clock", attr, false, nullptr, kPlantedSamples, planted.remedy};
  const std::size_t samples = runner.run(experiment, [&](const RawSample& sample, const UserState*) {
    if (sample.ip != program.final_loop) return false;
    planted.require_registers(sample.user_regs, program.final_loop, "user set");
    if (has_both_sets) planted.require_registers(sample.intr_regs, program.final_loop, "interrupt set");
    planted.require_stack(sample.user_stack);
    return true;
  });
  const int registers = std::popcount(program.registers.known()) + 1;
  return {.result = fmt::format("{}: all {} planted registers come back in their slots, {}, and so does the stack",
                                name(task), registers, has_both_sets ? "in both sets" : "in the user set"),
          .facts = {{"registers", registers}, {"samples", static_cast<std::int64_t>(samples)}}};
}

Finding check_compat_slots(const ExperimentRunner& runner) {
  const Abi compat = compat_abi(kernel_abi());
  if (compat == kernel_abi()) return {Status::untestable, "a 32-bit kernel has no compat tasks"};
  return check_slots(runner, compat);
}

Finding check_bpf(const ExperimentRunner& runner) {
  const PlantedProgram program = planted_program(kernel_abi());
  const PlantedValues planted{program, "Record with `--capture perf`."};
  BpfCapture bpf({});
  const Experiment experiment{program, "cpu-clock with BPF", clock_event(), false, &bpf, 1, planted.remedy};
  runner.run(experiment, [&](const RawSample& sample, const UserState* state) {
    if (sample.ip != program.final_loop || state == nullptr) return false;
    const RawRegisters slots{sample.user_regs.abi, (std::uint64_t{1} << STACK_REGISTER_SLOTS) - 1,
                             Words(state->registers, std::endian::native)};
    planted.require_registers(slots, program.final_loop, "BPF program's copy");
    planted.require_stack(state->stack);
    return true;
  });
  return {.result = "the program loads and copies the planted registers and stack, so stacks can pass 64 KiB"};
}

Finding check_uprobes(const ExperimentRunner& runner) {
  // The experiment uses the PMU, whose probe ends with its descriptor, and defines nothing in tracefs.
  const std::optional<PmuFolder> pmu = PmuFolder::find(EventSources{}.pmus, "uprobe");
  if (!pmu) {
    throw Error("this kernel shows no uprobes, so --call uses the CPU's few breakpoints",
                "Use a kernel with CONFIG_UPROBE_EVENTS.");
  }
  if (!UprobeTable::is_available()) {
    throw Error("tracefs does not let us define uprobes, so --call uses the CPU's few breakpoints",
                "Run regprof with sudo; a container also needs `--cap-add SYS_ADMIN`.");
  }
  const PlantedProgram program = planted_program(kernel_abi());
  Experiment experiment{program, "a uprobe", clock_event(), true};
  experiment.remedy = "Run `record --call` as an ordinary user, for whom it uses breakpoints.";
  experiment.attr.type = pmu->type();
  experiment.attr.config = 0;
  experiment.attr.probe_offset = program.entry - kProgramBase;
  trap_at_entry(runner, program, experiment);
  return {.result = "a probe fires with the planted registers"};
}

Finding check_breakpoints(const ExperimentRunner& runner) {
  const PlantedProgram program = planted_program(kernel_abi());
  Experiment experiment{program, "an execute breakpoint", clock_event()};
  experiment.remedy = "Run `record --call` with sudo, so that it uses uprobes.";
  experiment.attr.type = PERF_TYPE_BREAKPOINT;
  experiment.attr.config = 0;
  experiment.attr.bp_type = HW_BREAKPOINT_X;
  experiment.attr.bp_addr = program.entry;
  // x86 wants the size of the kernel's long, and ARM that of the instruction.
  experiment.attr.bp_len = program.abi == Abi::x86_64 ? 8 : 4;
  trap_at_entry(runner, program, experiment);
  return {.result = "an execute breakpoint fires with the planted registers"};
}

}  // namespace regprof::doctor
