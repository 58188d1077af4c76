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

TEST(JitTable, FindsWhatAPlainSearchDoesWhereAddressesAreReused) {
  std::mt19937 random(11);
  constexpr std::uint64_t kCodeBytes = 6000;
  JitTable table;
  for (std::uint64_t time = 1; time <= 3000; ++time) {
    const Address start{random() % kCodeBytes};
    const std::uint64_t size = 1 + random() % (time % 100 == 0 ? 40'000 : 60);
    table.add({{start, start + size}, std::to_string(time), random() % 50 == 0 ? 0 : time + random() % 5});
    if (time == 1000) table.retire_all(time);
  }
  for (int query = 0; query < 1000; ++query) {
    const Address address{random() % (kCodeBytes + 100)};
    const std::uint64_t time = random() % 3100;
    const JitFunction* before = nullptr;
    const JitFunction* after = nullptr;
    std::size_t ever_there = 0;
    for (const JitFunction& function : table.functions()) {
      if (!function.range.contains(address)) continue;
      ++ever_there;
      if (time >= function.until_ns) continue;
      if (function.from_ns <= time && (before == nullptr || function.from_ns >= before->from_ns)) before = &function;
      if (function.from_ns > time && (after == nullptr || function.from_ns < after->from_ns)) after = &function;
    }
    ASSERT_EQ(table.find(address, time), before != nullptr ? before : after) << address.value << " at " << time;
    ASSERT_EQ(table.history_of(address).size(), ever_there);
  }
}

}  // namespace

}  // namespace regprof
