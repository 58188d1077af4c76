#pragma once

// Each check returns its finding or throws it: an EarlyFinding as it is, and any other Error as `unavailable`.

#include "doctor/experiment.h"

namespace regprof::doctor {

Finding check_perf_events();
Finding check_kernel_samples();
Finding check_kernel_names();
Finding check_whole_cpus();
Finding check_ring_memory();
Finding check_sample_rate();
Finding check_descriptors();

/// The event as `record -e spec` would open it, and without `spec` its default. Throws Error if it does not open.
[[nodiscard]] perf_event_attr granted_event(std::string_view spec = {});
/// The same for cycles, as an EarlyFinding that says why `subject` cannot be tested without them.
[[nodiscard]] perf_event_attr required_cycles(std::string_view spec, std::string_view subject);
Finding check_event(std::string_view spec);
Finding check_precision(const ExperimentRunner& runner);
Finding check_branch_records();
Finding check_default_event(const ExperimentRunner& runner);

Finding check_granted_registers(std::uint64_t sample_field);
Finding check_slots(const ExperimentRunner& runner, Abi task);
Finding check_compat_slots(const ExperimentRunner& runner);
Finding check_bpf(const ExperimentRunner& runner);
Finding check_uprobes(const ExperimentRunner& runner);
Finding check_breakpoints(const ExperimentRunner& runner);
Finding check_ptrace();

Finding check_skid(const ExperimentRunner& runner);
Finding check_interrupt_set(const ExperimentRunner& runner);
Finding check_precise_interrupt_set(const ExperimentRunner& runner);

}  // namespace regprof::doctor
