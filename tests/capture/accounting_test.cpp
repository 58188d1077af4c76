#include <gtest/gtest.h>

#include "capture/accounting/cpu_time.h"
#include "capture/accounting/sampled_time.h"
#include "capture/bpf/copy_budget.h"
#include "capture/waits/thread_ledger.h"

namespace regprof {
namespace {

Event event_at_frequency(const char* name, std::uint32_t type, std::uint64_t hz) {
  Event event{.attr = {.type = type}, .name = name};
  event.attr.freq = 1;
  event.attr.sample_freq = hz;
  return event;
}

TEST(MachineTimes, AreThoseOfTheChosenCpusWithoutIdleTimeAndInterrupts) {
  constexpr std::string_view kStat =
      "cpu  30 3 50 900 7 1 2 9 0 0\ncpu0 10 1 20 400 3 1 1 4 0 0\ncpu1 20 2 30 500 4 0 1 5 0 0\nintr 5 6 7 8 9 1 2 3 "
      "4\n";
  EXPECT_EQ(machine_times(kStat).tasks.total_ns(), 830'000'000);
  EXPECT_EQ(machine_times(kStat).stolen_ns, 90'000'000);
  EXPECT_EQ(machine_times(kStat, std::vector{1}).tasks.user_ns, 220'000'000);
  EXPECT_EQ(machine_times(kStat, std::vector{1}).tasks.system_ns, 300'000'000);
}

TEST(CopyBudget, KeepsAHardwareCountersInterruptsWithinTheKernelsLimit) {
  constexpr std::uint64_t kLimitNs = 2500;
  const CopyBudget hardware = copy_budget_for({event_at_frequency("cycles", PERF_TYPE_HARDWARE, 999)}, kLimitNs);
  EXPECT_LT(hardware.sample_ns, kLimitNs);
  // One interrupt moves the kernel's average by a 128th of its length.
  EXPECT_LT(hardware.longest_ns / 128, kLimitNs);
  EXPECT_GT(hardware.longest_ns, 0);

  const CopyBudget clock = copy_budget_for({event_at_frequency("cpu-clock", PERF_TYPE_SOFTWARE, 999)}, kLimitNs);
  EXPECT_NEAR(static_cast<double>(clock.sample_ns), 30'000, 100);
  EXPECT_EQ(clock.longest_ns, 0);
}

TEST(CopyBudget, SkipsNoSampleThatReadsCounters) {
  Event leader = event_at_frequency("cpu-clock", PERF_TYPE_SOFTWARE, 999);
  leader.attr.sample_type = PERF_SAMPLE_READ;
  EXPECT_EQ(copy_budget_for({leader}, std::nullopt).sample_ns, 0);
}

TEST(SampledTime, OfUserCyclesIsNoMoreThanTheUserTimeThoughTheKernelKeepsTheFrequencyUp) {
  std::deque<Event> events{event_at_frequency("cycles:u", PERF_TYPE_HARDWARE, 1000)};
  events[0].attr.exclude_kernel = 1;
  SampledTime sampled(events);
  for (int sample = 0; sample < 1000; ++sample) sampled.add({&events[0], {}, RawSample{.tid = 7, .period = 5}});
  EXPECT_EQ(sampled.sum_ns({.user_ns = 250'000'000, .system_ns = 750'000'000}), 250'000'000);
  EXPECT_EQ(sampled.sum_ns({.user_ns = 4'000'000'000}), 1'000'000'000);
}

TEST(ThreadLedger, TakesSamplesThatAThreadDidNotEarnFromItsNextWait) {
  ThreadLedger ledger;
  EXPECT_EQ(ledger.admit_wait(7, 1100, 100), 100);
  // It runs from 1100 to 1110, and is hit three times.
  for (int sample = 0; sample < 3; ++sample) ledger.add_cpu_time(7, 10);
  EXPECT_EQ(ledger.admit_wait(7, 1210, 100), 90);
  EXPECT_EQ(ledger.admit_wait(7, 1310, 100), 100);
  EXPECT_EQ(ledger.admit_wait(8, 1310, 100), 100);
}

}  // namespace
}  // namespace regprof
