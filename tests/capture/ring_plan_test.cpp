#include "capture/rings/ring_plan.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>

namespace regprof {
namespace {

constexpr std::size_t kKibibyte = 1024;
constexpr std::size_t kMebibyte = kKibibyte * kKibibyte;

class RingPlan : public testing::Test {
 protected:
  void SetUp() override {
    if (getpagesize() != 4096) GTEST_SKIP() << "the figures are for pages of 4 KiB";
  }

  /// For an ordinary user, whom the kernel grants 516 KiB for each CPU beside `ulimit -l`.
  static std::vector<RingSizes> plan_for_user(std::size_t cpus, std::size_t sampled, std::size_t lock_limit) {
    const std::size_t lockable = cpus * 516 * kKibibyte + lock_limit;
    std::vector<RingSizes> plan = plan_rings(cpus, sampled, 8 * kMebibyte, lockable);
    std::size_t locked = 0;
    for (const RingSizes& sizes : plan) locked += sizes.sample_bytes + sizes.tracking_bytes + 8 * kKibibyte;
    EXPECT_LE(locked, lockable);
    return plan;
  }

  static std::ptrdiff_t count_of(const std::vector<RingSizes>& plan, std::size_t sample_bytes) {
    return std::ranges::count(plan, sample_bytes, &RingSizes::sample_bytes);
  }
};

TEST_F(RingPlan, MostOf64CpusGetHalfAMebibyteUnderALimitOf64Kibibytes) {
  const std::vector<RingSizes> plan = plan_for_user(64, 64, 64 * kKibibyte);
  // 64 * 129 + 16 pages. Rings of 256 KiB take 74 a CPU, which leaves 3,536: enough to add 64 pages 55 times.
  EXPECT_EQ(count_of(plan, 512 * kKibibyte), 55);
  EXPECT_EQ(count_of(plan, 256 * kKibibyte), 9);
  EXPECT_EQ(plan.front().sample_bytes, 512 * kKibibyte);
}

TEST_F(RingPlan, TheCpusThatAreSampledGetTheOthersShare) {
  const std::vector<RingSizes> plan = plan_for_user(64, 2, 64 * kKibibyte);
  EXPECT_GE(plan[1].sample_bytes, 4 * kMebibyte);
  EXPECT_EQ(count_of(plan, 32 * kKibibyte), 62);
}

TEST_F(RingPlan, StopsAtWhatIsWantedAndFailsBelowTheSmallest) {
  EXPECT_EQ(count_of(plan_rings(4, 4, kMebibyte, SIZE_MAX), kMebibyte), 4);
  EXPECT_EQ(count_of(plan_rings(4, 4, kMebibyte, kKibibyte * 4 * 72), 32 * kKibibyte), 4);
  EXPECT_TRUE(plan_rings(4, 4, kMebibyte, kKibibyte * 4 * 72 - 1).empty());
}

}  // namespace
}  // namespace regprof
