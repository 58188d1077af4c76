#include <gmock/gmock.h>

#include <filesystem>

#include "commands/value_table.h"
#include "support/machine.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Usdt : public testing::Test {
 protected:
  using Counts = std::map<std::uint64_t, std::uint64_t>;

  void SetUp() override { REQUIRE_ROOT(); }

  /// Returns a copy that any user can run.
  std::string build(Arguments flags) {
    // Debian keeps <sys/sdt.h> among the 64-bit headers.
    flags.insert(flags.end(), {"-idirafter", "/usr/include/x86_64-linux-gnu"});
    output_of({"install", compile("tests/programs/usdt.c", flags), folder_ / "shop"});
    return folder_ / "shop";
  }
  RunResult record(Arguments arguments, bool unprivileged = false) {
    arguments.insert(arguments.begin(), {"record", "-o", data_});
    return run_regprof(arguments, {.unprivileged = unprivileged});
  }
  Counts values(const std::string& probe, const std::string& expression, const std::string& caller) {
    return values_of(data_, expression, {"--function", probe}).from(caller);
  }
  std::string refusal(const std::string& probe, const std::string& expression) {
    const RunResult result = run_regprof({"values", "-i", data_, "--function", probe, "--value", expression});
    EXPECT_EQ(result.status, 1);
    return result.err;
  }
  static std::uint64_t negative(std::uint64_t magnitude) { return -magnitude; }

  void expect_orders(std::uint64_t rounds) {
    for (const auto& [argument, by_card, by_cash] :
         {std::tuple{"arg1", 250UL, negative(40)}, {"arg2", 200, 3}, {"arg3", 7, negative(2)}}) {
      const ValueTable table = values_of(data_, argument, {"--function", "order__start"});
      EXPECT_EQ(table.samples, 2 * rounds) << argument;
      EXPECT_EQ(table.count(by_card), rounds) << argument;
      EXPECT_EQ(table.count(by_cash), rounds) << argument;
    }
  }

  TempDir folder_;
  std::string data_ = folder_ / "data";
};

class UsdtByAbi : public Usdt, public testing::WithParamInterface<bool> {};

TEST_P(UsdtByAbi, ArgumentsAreReadAtEverySiteAndOutlastTheBinary) {
  Arguments flags{"-O2", "-DSEMAPHORES"};
  if (GetParam()) {
    REQUIRE_X86_MACHINE();
    flags.emplace_back("-m32");
  }
  const std::string program = build(flags);
  const RunResult result = record({"--call", "usdt:shop:order-start", "--call", "usdt:shop:shop:places", "--call",
                                   "usdt:shop:gated", "--", program, "3"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, "1\n");
  std::filesystem::remove(program);

  expect_orders(3);
  EXPECT_EQ(values("places", "arg1", "main"), (Counts{{negative(300), 3}}));
  EXPECT_EQ(values("places", "arg2", "main"), (Counts{{0x123456789, 3}}));
  EXPECT_EQ(script_samples(data_, {"--function", "gated"}).size(), 3U);
  EXPECT_THAT(regprof_output({"export", "--format", "folded", "-i", data_, "--function", "order__start", "--where",
                              "arg1 < 0", "--weight", "arg2"}),
              testing::EndsWith(";main;by_cash 9\n"));
  if (GetParam()) return;
  EXPECT_THAT(refusal("places", "arg4"), HasSubstr("in memory that the sample has no copy of, at -4@"));
  EXPECT_THAT(refusal("places", "arg5"), HasSubstr("floating-point"));
  EXPECT_THAT(refusal("gated", "arg1"), HasSubstr("has 0 arguments"));
}

INSTANTIATE_TEST_SUITE_P(, UsdtByAbi, testing::Bool(), [](const auto& abi) { return abi.param ? "32" : "64"; });

TEST_F(Usdt, AnArgumentInMemoryIsReadOnRequest) {
  REQUIRE_BPF();
  const RunResult result =
      record({"--call", "usdt:shop:places", "--var", "arg3", "--var", "change=i16(arg1)", "--", build({"-O2"}), "3"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(script_samples(data_, {"--where", "arg3 == 5 && change == -300"}).size(), 3U);
}

TEST_F(Usdt, ASemaphoreIsRaisedWhereTheLinkerPacksSegmentsIntoOnePage) {
  REQUIRE_PROGRAM("ld.lld");
  const RunResult result =
      record({"--call", "usdt:shop:gated", "--", build({"-O2", "-DSEMAPHORES", "-fuse-ld=lld"}), "3"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(script_samples(data_).size(), 3U);
}

TEST_F(Usdt, AnOrdinaryUserRecordsTheProbesThatHaveNoSemaphore) {
  if (!users_may_profile()) GTEST_SKIP() << "ordinary users may not use perf events";
  const RunResult plain = record({"--call", "usdt:shop:order__start", "--", build({"-O2"}), "2"}, true);
  ASSERT_EQ(plain.status, 0) << plain.err;
  expect_orders(2);

  const RunResult gated = record({"--call", "usdt:shop:gated", "--", build({"-O2", "-DSEMAPHORES"})}, true);
  EXPECT_EQ(gated.status, 1);
  EXPECT_THAT(gated.err, AllOf(HasSubstr("semaphore"), HasSubstr("Run as root")));
}

TEST_F(Usdt, AMistypedProbeIsAnsweredWithTheNearest) {
  for (const char* typed : {"usdt:shop:order_start", "usdt:postgres:order__start"}) {
    const RunResult result = record({"--call", typed, "--", build({"-O2"})});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr("The nearest names are: usdt:shop:order__start"));
  }
}

}  // namespace
}  // namespace regprof::test
