#pragma once

#include <map>

#include "capture/events/event_set.h"

namespace regprof {

/// Which CPUs are online, each with a number that changes whenever the CPU has been offline, however briefly.
using CpuGenerations = std::map<int, std::uint64_t>;
[[nodiscard]] CpuGenerations online_cpu_generations();

/// Gives rings and events to the CPUs that come online during a recording. Suspending a machine takes all CPUs but one
/// offline, so laptops need this too.
class CpuHotplug {
 public:
  /// `known` was read before the rings were mapped and the events opened. All of the others outlive this.
  CpuHotplug(CpuGenerations known, const std::vector<CpuRings>& rings, EventSet& events, Diagnostics& diagnostics)
      : known_(std::move(known)), rings_(rings), events_(events), diagnostics_(diagnostics) {}

  /// Looks at the CPUs, unless it has just done so. True if one has run for a while without our tracking event.
  [[nodiscard]] bool update();

 private:
  CpuGenerations known_;
  const std::vector<CpuRings>& rings_;
  EventSet& events_;
  Diagnostics& diagnostics_;
  std::uint64_t next_look_ns_ = 0;
};

}  // namespace regprof
