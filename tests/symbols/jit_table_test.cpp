#include "runtimes/jit/jit_table.h"

#include <gtest/gtest.h>

#include <random>

namespace regprof {
namespace {

TEST(JitTable, WithoutItsObsoleteFunctionsNamesLaterSamplesAsBefore) {
  std::mt19937 random(7);
  constexpr std::uint64_t kCodeBytes = 4096;
  constexpr std::uint64_t kNow = 900;
  JitTable whole;
  for (std::uint64_t time = 0; time < 1000; ++time) {
    const Address start{random() % kCodeBytes};
    // Some functions are announced without a time.
    whole.add({{start, start + 1 + random() % 300}, std::to_string(time), random() % 8 == 0 ? 0 : time});
    if (time == 100) whole.retire_all(time);
  }
  JitTable thinned = whole;
  thinned.remove(thinned.obsolete_at(kNow));
  EXPECT_LT(thinned.functions().size(), 200U);

  const auto name_in = [](const JitTable& table, std::uint64_t address, std::uint64_t time) {
    const JitFunction* function = table.find({address}, time);
    return function != nullptr ? function->name : "";
  };
  for (const std::uint64_t time : {kNow, kNow + 50, kNow + 500}) {
    for (std::uint64_t address = 0; address < kCodeBytes + 300; ++address) {
      ASSERT_EQ(name_in(thinned, address, time), name_in(whole, address, time)) << address << " at " << time;
    }
  }
}

}  // namespace

}  // namespace regprof
