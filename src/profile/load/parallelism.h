#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "base/address.h"

namespace regprof {

/// How many CPUs were busy at each moment, from the spans of time that their samples stand for.
class Parallelism {
 public:
  using Span = Range<std::uint64_t>;

  /// A CPU's spans come in the order of their ends.
  void add(std::uint32_t cpu, Span span);
  /// Call it after the last span.
  void finish();

  /// The length of the span, with each of its moments divided by the number of CPUs that were busy then.
  [[nodiscard]] double wall_clock_ns(Span span) const { return shared_until(span.end) - shared_until(span.start); }
  /// By the number of busy CPUs, how long that was so. It counts from the first span to the last.
  [[nodiscard]] const std::vector<std::uint64_t>& histogram() const { return histogram_; }

 private:
  struct Step {
    std::uint64_t time_ns = 0;
    /// From then until the next step.
    std::uint32_t busy_cpus = 0;
    /// The integral of 1 / busy_cpus up to then.
    double shared_ns = 0;
  };

  [[nodiscard]] double shared_until(std::uint64_t time_ns) const;

  /// Those of one CPU do not overlap.
  absl::flat_hash_map<std::uint32_t, std::vector<Span>> busy_;
  std::vector<Step> steps_;
  std::vector<std::uint64_t> histogram_;
};

}  // namespace regprof
