#include "capture/bpf/copy_budget.h"

#include <algorithm>

#include "capture/events/event_choice.h"
#include "capture/events/event_group.h"
#include "capture/target/procfs.h"
#include "model/time_account.h"

namespace regprof {
namespace {

/// 3% of the time at the default rate. A lower rate has few samples to spare, and gets up to 8%. Whoever asks for a
/// higher one accepts a higher cost, up to 25%.
std::uint64_t budget_for_period(std::uint64_t period_ns) {
  constexpr std::uint64_t kDefaultPeriodNs = 1'001'001;
  constexpr std::uint64_t kDefaultBudgetNs = 30'000;
  return std::min(kDefaultBudgetNs + excess_of(period_ns, kDefaultPeriodNs) / 100 * 8, period_ns / 4);
}

}  // namespace

std::optional<std::uint64_t> interrupt_limit_ns() {
  const std::int64_t rate = kernel_setting("perf_event_max_sample_rate").value_or(0);
  const std::int64_t percent = kernel_setting("perf_cpu_time_max_percent").value_or(0);
  if (rate <= 0 || percent <= 0 || percent >= 100) return std::nullopt;
  return static_cast<std::uint64_t>(1'000'000'000 / rate * percent / 100);
}

CopyBudget copy_budget_for(const std::deque<Event>& events, std::optional<std::uint64_t> limit_ns) {
  CopyBudget budget;
  std::optional<std::uint64_t> sample_ns;
  const auto limit_to = [&](std::uint64_t ns) { sample_ns = std::min(sample_ns.value_or(ns), ns); };
  bool reads_counters = false;
  for (const Event& event : events) {
    if (event.role != EventRole::counter || only_counts(event)) continue;
    reads_counters |= event.samples(PERF_SAMPLE_READ);
    if (const std::uint64_t period_ns = period_ns_of(event.attr)) limit_to(budget_for_period(period_ns));
    if (!is_hardware_event(event.attr)) continue;
    budget.bytes_per_microsecond = 500;
    if (!limit_ns) continue;
    // The kernel averages over about 128 interrupts, and the rest of each needs time too.
    limit_to(*limit_ns / 2);
    budget.longest_ns = *limit_ns * 96;
    budget.cheap_bytes = 16 << 10;
  }
  // What a group has counted would go to the next sample that is taken, whatever its stack.
  if (!reads_counters) budget.sample_ns = sample_ns.value_or(0);
  return budget;
}

}  // namespace regprof
