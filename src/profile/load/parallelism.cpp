// Each CPU's spans are joined into the stretches in which it was busy. A sweep over their starts and ends gives the
// number n(t) of busy CPUs as steps, each with the integral of 1/n so far. A span's share of the wall clock is then the
// difference of two look-ups, and the shares of all spans add up to the time in which any CPU was busy.

#include "profile/load/parallelism.h"

#include <algorithm>

namespace regprof {

void Parallelism::add(std::uint32_t cpu, Span span) {
  // A timer's interrupts come a little early or late, which is no pause.
  const std::uint64_t jitter_ns = span.size() / 8;
  std::vector<Span>& stretches = busy_[cpu];
  for (; !stretches.empty() && span.start <= stretches.back().end + jitter_ns; stretches.pop_back())
    span = {std::min(span.start, stretches.back().start), std::max(span.end, stretches.back().end)};
  stretches.push_back(span);
}

void Parallelism::finish() {
  // At one moment starts sort before ends, so the count never falls below zero.
  std::vector<std::pair<std::uint64_t, bool>> edges;
  for (const auto& [cpu, stretches] : busy_) {
    for (const Span stretch : stretches) edges.insert(edges.end(), {{stretch.start, false}, {stretch.end, true}});
  }
  std::ranges::sort(edges);
  histogram_.resize(busy_.size() + 1);
  busy_.clear();

  Step step{.time_ns = edges.empty() ? 0 : edges.front().first};
  for (const auto& [time_ns, is_end] : edges) {
    const std::uint64_t passed_ns = time_ns - step.time_ns;
    histogram_.resize(std::max<std::size_t>(histogram_.size(), step.busy_cpus + 1));
    histogram_[step.busy_cpus] += passed_ns;
    if (step.busy_cpus != 0) step.shared_ns += static_cast<double>(passed_ns) / step.busy_cpus;
    step.time_ns = time_ns;
    step.busy_cpus = is_end ? step.busy_cpus - 1 : step.busy_cpus + 1;
    steps_.push_back(step);
  }
}

double Parallelism::shared_until(std::uint64_t time_ns) const {
  const auto next = std::ranges::upper_bound(steps_, time_ns, {}, &Step::time_ns);
  if (next == steps_.begin()) return 0;
  const Step& step = *std::prev(next);
  return step.shared_ns + (step.busy_cpus == 0 ? 0 : static_cast<double>(time_ns - step.time_ns) / step.busy_cpus);
}

}  // namespace regprof
