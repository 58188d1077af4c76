#pragma once

#include <map>
#include <vector>

#include "capture/events/channel.h"
#include "perfdata/records/record.h"

namespace regprof {

/// Restates the counts in the samples of `{a,b}:S` as totals over the whole target.
///
/// The kernel gives the count of one descriptor, which is of one CPU and, unless whole CPUs are recorded, of one
/// thread. A reader, perf included, weighs a sample by how far the count of each id has grown. A delivered event has
/// one id, so its count must be the sum of those growths.
class CounterTotals {
 public:
  explicit CounterTotals(bool is_cpu_wide) : is_cpu_wide_(is_cpu_wide) {}

  /// Sees every record in time order. A sample's `counter_reads` are then valid until the next call.
  void restate(const Source& source, Record& record);

 private:
  /// A pid and a tid.
  using Thread = std::pair<std::uint32_t, std::uint32_t>;

  void restate_sample(const Channel& channel, RawSample& sample);

  bool is_cpu_wide_;
  /// By thread, and by the kernel's id, which the copies of an inherited event share.
  std::map<Thread, std::map<std::uint64_t, std::uint64_t>> last_counts_;
  /// By the delivered event's index.
  std::map<std::size_t, std::uint64_t> totals_;
  std::vector<std::uint64_t> words_;
};

}  // namespace regprof
