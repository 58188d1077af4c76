#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "model/sample.h"

namespace regprof {

/// Makes the counts in one file's samples start from zero. Readers weigh a sample by its counts' growth, so in a file
/// that begins in the middle of a recording, the first sample would otherwise stand for all that came before.
class CounterBaseline {
 public:
  /// The sample's `counter_reads`, less what was counted before this file. Valid until the next call.
  [[nodiscard]] Words rebase(const Sample& sample);

 private:
  /// By the counter's id.
  absl::flat_hash_map<std::uint64_t, std::uint64_t> baselines_;
  std::vector<std::uint64_t> words_;
};

}  // namespace regprof
