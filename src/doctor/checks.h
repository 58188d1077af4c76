#pragma once

// Each check returns its finding or throws it: a Verdict as it is, and any other Error as `unavailable`.

#include "doctor/trial.h"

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
/// The same for cycles, as a Verdict that says why `subject` cannot be tested without them.
[[nodiscard]] perf_event_attr required_cycles(std::string_view spec, std::string_view subject);
Finding check_event(std::string_view spec);
Finding check_precision(const Bench& bench);
Finding check_branch_records();
Finding check_default_event(const Bench& bench);

Finding check_granted_registers(std::uint64_t sample_field);
Finding check_slots(const Bench& bench, Abi task);
Finding check_compat_slots(const Bench& bench);
Finding check_bpf(const Bench& bench);
Finding check_uprobes(const Bench& bench);
Finding check_breakpoints(const Bench& bench);
Finding check_ptrace();

Finding check_skid(const Bench& bench);
Finding check_interrupt_set(const Bench& bench);
Finding check_precise_interrupt_set(const Bench& bench);

}  // namespace regprof::doctor
