#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "capture/bpf/bpf_capture.h"
#include "capture/variables/variable_planner.h"

namespace regprof {

/// The plans in the BPF program's map.
///
/// A program's processes share one, so that a forked child has it from its first instruction. A process whose modules
/// differ from the first one's gets its own. Until then it can run a plan that is not for it, so each plan has a number
/// that comes back with its results.
class PlanTable {
 public:
  explicit PlanTable(const BpfCapture* bpf) : bpf_(bpf) {}

  /// Returns whether the process has a plan of its own now, which `needs_own` demands.
  bool write(std::uint32_t pid, const program_key& program, const PlacedModules& modules, ProcessPlan plan,
             bool needs_own);
  /// Those that a plan was made for. Null if it is long past.
  [[nodiscard]] const PlacedModules* modules_of(std::uint64_t plan_number) const;

 private:
  struct Shared {
    std::uint32_t first_pid = 0;
    PlacedModules modules;
  };

  const BpfCapture* bpf_;
  std::map<std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>, Shared> shared_;
  /// The latest first.
  std::deque<PlacedModules> recent_;
  std::uint64_t latest_number_ = 0;
};

}  // namespace regprof
