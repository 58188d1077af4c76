#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/sample.h"
#include "perfdata/header/recording_info.h"

namespace regprof {

/// Weighs samples that read their counters, as those of perf's `{a,b}:S` do, by how far each counter has come since
/// its last read. Their period is only what the kernel means to wait for next.
class CounterGrowth {
 public:
  /// Sets the sample's `weight` and adds its `group_members`. It keeps its weight if the reads do not say whose they
  /// are.
  void weigh(Sample& sample, const RecordingInfo& info);

 private:
  /// By the counter's id, and by thread for an inherited event, whose copies share the id.
  absl::flat_hash_map<std::pair<std::uint64_t, std::uint32_t>, std::uint64_t> last_values_;
};

}  // namespace regprof
