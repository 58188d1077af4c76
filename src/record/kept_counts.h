#pragma once

#include <absl/container/flat_hash_map.h>

#include <utility>
#include <vector>

#include "model/sample.h"

namespace regprof {

/// The running totals of one file's counters. Readers weigh a sample by its counts' growth, so with the kernel's totals
/// a sample would also stand for all that came before the file, and for the samples that a filter left out.
class KeptCounts {
 public:
  /// The sample's `counter_reads`, with only the growth of the samples given so far. Valid until the next call.
  [[nodiscard]] Words add(const Sample& sample);

 private:
  /// By the counter's id, and by thread for an inherited event, whose copies share the id.
  absl::flat_hash_map<std::pair<std::uint64_t, std::uint32_t>, std::uint64_t> totals_;
  std::vector<std::uint64_t> words_;
};

}  // namespace regprof
