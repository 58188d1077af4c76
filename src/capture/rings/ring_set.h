#pragma once

#include <optional>
#include <vector>

#include "base/diagnostics.h"
#include "capture/capture_options.h"
#include "capture/rings/perf_ring.h"

namespace regprof {

struct CpuRings {
  int cpu = 0;
  std::unique_ptr<PerfRing> samples;
  /// Mappings, names, forks and exits have a ring of their own, so that no flood of samples can crowd them out.
  std::unique_ptr<PerfRing> tracking;
};

/// Rings for every online CPU, as large as the options need and the locked-memory limit allows.
[[nodiscard]] std::vector<CpuRings> map_rings(const CaptureOptions& options, bool uses_bpf, Diagnostics& diagnostics);

/// Rings like the largest of `others`, or as near to that as can be locked. None if nothing can.
[[nodiscard]] std::optional<CpuRings> map_rings_of_added_cpu(int cpu, const std::vector<CpuRings>& others);

/// The median size of the sample rings of the CPUs that are sampled.
[[nodiscard]] std::size_t typical_ring_bytes(const std::vector<CpuRings>& rings, const CaptureOptions& options);

}  // namespace regprof
