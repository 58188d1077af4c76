#pragma once

// A CPU with several kinds of core has one PMU for each kind, and a hardware event is opened on each of them. perf and
// regprof then put the PMU in the event's name. perf's spelling depends on its version: "cpu_core/cycles/u" and
// "cpu_core/cycles:u/" are the same event.

#include <optional>
#include <string>
#include <string_view>

namespace regprof {

/// The key of the label that holds `core_pmu_of` a sample's event.
inline constexpr std::string_view kCoreLabel = "core";

/// "cpu_atom" for "cpu_atom/cycles/u". Empty unless the name begins with the PMU of a kind of core.
[[nodiscard]] std::string_view core_pmu_of(std::string_view event_name);

/// The parts of a name such as "cpu_atom/mem-loads,ldlat=30/P".
struct CoreEvent {
  /// "cpu_atom"
  std::string_view pmu;
  /// What it counts: "mem-loads".
  std::string counted;
  /// Its name on a CPU with one kind of core: "mem-loads/ldlat=30/P".
  std::string common_name;
};

[[nodiscard]] std::optional<CoreEvent> parse_core_event(std::string_view event_name);

/// "cycles" for "cycles:ppu", but "sched:sched_switch" is all name.
[[nodiscard]] std::string_view without_event_modifiers(std::string_view event_name);

}  // namespace regprof
