#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>

#include "model/sample.h"
#include "profile/profile.h"

namespace regprof {

/// What the CPU's branch records say of one module.
struct ModuleBranches {
  struct Taken {
    std::uint64_t count = 0;
    std::uint64_t mispredicted = 0;
  };

  /// By source and target. The source is none if it lies in another module.
  std::map<std::pair<std::optional<FileOffset>, FileOffset>, Taken> taken;
  /// By its first and its last instruction: how often code ran straight from one taken branch to the next.
  std::map<std::pair<FileOffset, FileOffset>, std::uint64_t> runs;
};

/// Sums the branch records of samples, as `perf record -b` takes them. A Profile has no room for them.
class BranchRecords {
 public:
  void add(const Sample& sample);
  [[nodiscard]] bool empty() const { return modules_.empty(); }
  /// Null if none ended in that module.
  [[nodiscard]] const ModuleBranches* of(const ProfileModule& module) const;

 private:
  absl::flat_hash_map<std::pair<std::string, BuildId>, ModuleBranches> modules_;
};

}  // namespace regprof
