#pragma once

#include <deque>
#include <vector>

#include "model/capture_facts.h"
#include "model/time_account.h"
#include "perfdata/records/record.h"

namespace regprof {

/// Sums the CPU time that a session's samples stand for, by as few of its events as cover that time.
class SampledTime {
 public:
  explicit SampledTime(const std::deque<Event>& events);

  /// Null if no event follows CPU time.
  [[nodiscard]] const Event* event() const { return first_; }
  [[nodiscard]] LeftOutCode left_out() const { return left_out_; }
  /// The CPU time that a sample stands for. Zero if it is of another event, or if its period does not tell.
  [[nodiscard]] std::uint64_t time_of(const Record& record) const;

  void add(const Record& record) { sum_ns_ += time_of(record); }
  /// `kernels` has the time that the target has used by now.
  [[nodiscard]] std::uint64_t sum_ns(const TimeAccount& kernels) const;

 private:
  const Event* first_ = nullptr;
  LeftOutCode left_out_ = LeftOutCode::none;
  /// By Event::index. Each kind of core can have an event of its own, and so can user and kernel code.
  std::vector<bool> counts_;
  std::uint64_t sum_ns_ = 0;
};

}  // namespace regprof
