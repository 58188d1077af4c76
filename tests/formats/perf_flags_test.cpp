#include <gmock/gmock.h>

#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;

class PerfFlags : public testing::Test {
 protected:
  RunResult record(Arguments flags) {
    flags.insert(flags.begin(), "record");
    flags.insert(flags.end(), {"--", "true"});
    return run_regprof(flags, {.folder = folder_.path()});
  }
  /// What perf reads from the recording's attributes.
  std::string attributes() { return output_of({"perf", "evlist", "-v", "-i", folder_ / "regprof.data"}); }

  TempDir folder_;
};

TEST_F(PerfFlags, ConfineEveryEventToUserOrKernelCode) {
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("perf");
  ASSERT_EQ(record({"--all-user", "-e", "cpu-clock:k,page-faults"}).status, 0);
  EXPECT_THAT(attributes(), testing::ContainsRegex(
                                "cpu-clock:u: [^\n]*exclude_kernel: 1[^\n]*\npage-faults:u: [^\n]*exclude_kernel: 1"));
  ASSERT_EQ(record({"--all-kernel", "-e", "cpu-clock"}).status, 0);
  EXPECT_THAT(attributes(), testing::ContainsRegex("cpu-clock:k: [^\n]*exclude_user: 1"));
  EXPECT_THAT(record({"--all-user", "-e", "context-switches"}).err, HasSubstr("only happens in the kernel"));
}

TEST_F(PerfFlags, AreTakenOrExplained) {
  const RunResult taken = record({"-z", "-k", "mono", "--clockid=CLOCK_MONOTONIC", "-z3"});
  EXPECT_EQ(taken.status, 0);
  EXPECT_THAT(taken.err, HasSubstr("-z changes nothing"));
  for (const auto& [flags, reason] :
       std::vector<std::pair<Arguments, std::string>>{{{"-k", "realtime"}, "JIT compilers use CLOCK_MONOTONIC"},
                                                      {{"--all-user", "--all-kernel"}, "exclude each other"},
                                                      {{"--all-kernel", "--heap"}, "leaves nothing"}}) {
    const RunResult refused = record(flags);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr(reason));
  }
}

}  // namespace
}  // namespace regprof::test
