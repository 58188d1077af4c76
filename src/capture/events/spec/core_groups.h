#pragma once

#include <span>
#include <vector>

#include "capture/events/event_group.h"

namespace regprof {

/// The PMUs that each count on one kind of core: Intel's cpu_core and cpu_atom, or those of arm64's big and little
/// cores. Empty unless the CPU is hybrid.
[[nodiscard]] std::vector<const PmuFolder*> hybrid_core_pmus(std::span<const PmuFolder> pmus);

/// The groups that the hardware can run for `written`. The kernel refuses a group that spans core PMUs, so a hybrid
/// CPU gets one for each, with that PMU's events and those of no core PMU. Each has the leader that its events need.
[[nodiscard]] std::vector<EventGroup> fit_to_cores(const EventGroup& written, std::span<const PmuFolder> pmus);

/// The type of the PMU that a generic hardware or cache event names in the upper half of its config, or zero.
[[nodiscard]] std::uint32_t pmu_type_in_config(const perf_event_attr& attr);
/// The generic event, for whichever PMU the CPU has that it is opened on. Any other event is returned as it is.
[[nodiscard]] perf_event_attr without_pmu_type_in_config(perf_event_attr attr);

}  // namespace regprof
