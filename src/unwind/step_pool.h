#pragma once

#include <unordered_set>

#include "unwind/step.h"

namespace regprof::unwind {

/// Keeps one copy of each distinct step. A large program has a million rows but only some thousand shapes of frame,
/// and the common ones stay in the CPU's cache.
class StepPool {
 public:
  /// Lives as long as the pool.
  const Step* intern(const Step& step);
  /// The same for one of the pool's steps with another CFA, which is all that most rows of a table change.
  const Step* with_cfa(const Step& step, Rule cfa);

 private:
  struct Hash {
    std::size_t operator()(const Step& step) const;
  };
  struct Equal {
    bool operator()(const Step& left, const Step& right) const;
  };

  std::unordered_set<Step, Hash, Equal> steps_;
  /// By hash, the last step that was asked for. Most rows are the same few pushes.
  std::array<const Step*, 1024> recent_{};
  struct Variant {
    const Step* original = nullptr;
    Rule cfa;
    const Step* step = nullptr;
  };
  std::array<Variant, 1024> recent_variants_{};
};

}  // namespace regprof::unwind
