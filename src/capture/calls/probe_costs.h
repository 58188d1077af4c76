#pragma once

// A uprobe traps into the kernel, which then runs the displaced instruction in a page of its own. A sample that falls
// in either has registers that no unwind table describes.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <vector>

#include "abi/register_set.h"
#include "perfdata/records/record.h"

namespace regprof {

/// Learns from the samples of --call where the probes are, and finds the other samples that fell in them.
class ProbeCosts {
 public:
  /// `sees_every_hit` is false if some probes are passed without a sample.
  explicit ProbeCosts(bool sees_every_hit) : sees_every_hit_(sees_every_hit) {}

  /// For the records that tell of mappings and tasks.
  void observe(const Record& record);
  void note_hit(const RawSample& sample);
  void note_loss() { last_hits_.clear(); }

  /// True for a sample of CPU time that a probe took. Any other sample there, such as a wait's, is moved to the
  /// instruction that has the probe. It then has a view into this object, until the next call.
  [[nodiscard]] bool claims(Record& record);

 private:
  struct Process {
    absl::flat_hash_set<std::uint64_t> probes;
    Range<Address> step_page;
  };
  struct Hit {
    std::uint64_t pc = 0;
    std::uint64_t sp = 0;
  };

  /// None if it is not known.
  [[nodiscard]] std::optional<std::uint64_t> pc_outside_step_page(const RegisterSet& registers, const Hit& last) const;
  void set_pc(std::uint64_t pc, RegisterSet registers, RawSample& sample);

  bool sees_every_hit_;
  absl::flat_hash_map<std::uint32_t, Process> processes_;
  /// By tid.
  absl::flat_hash_map<std::uint32_t, Hit> last_hits_;
  std::vector<std::uint64_t> slots_;
};

}  // namespace regprof
