// A recording that a release wrote opens, whole, in every later one. These files are never written again.

#include <gmock/gmock.h>

#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

// regprof record -e cpu-clock:u -F 499 --user-regs=ip,sp,di --label service=demo -- ./calltree 100 pqs
// perf counts 150 samples in it, 149 of them in leaf_spin. The program is gone, so the names are the file's own.
TEST(OldRecording, OfFormat1OpensWhole) {
  const TempDir no_binaries;
  const std::string file = source_path("tests/fixtures/format-1.data");
  auto samples = script_samples(file, {"--sysroot", no_binaries.path()});
  ASSERT_EQ(samples.size(), 150U);
  EXPECT_EQ(whole_share(samples), 1);
  std::erase_if(samples, [](const ScriptSample& sample) { return sample.frames.at(0).function != "leaf_spin"; });
  ASSERT_EQ(samples.size(), 149U);
  for (const ScriptSample& sample : samples) {
    EXPECT_EQ(sample.event, "cpu-clock:u");
    EXPECT_EQ(sample.comm, "calltree");
    EXPECT_EQ(sample.abi, "x86-64");
    EXPECT_THAT(sample.user_stack("calltree"), testing::MatchesRegex("_start;main;outer;.+;leaf_spin"));
    EXPECT_TRUE(is_true_calltree_stack(sample, "calltree"));
    EXPECT_EQ(sample.frames[0].file, "/opt/demo/calltree.c");
    EXPECT_THAT(sample.frames[0].line, testing::AllOf(testing::Ge(28U), testing::Le(30U)));
    EXPECT_EQ(sample.frames[1].via, "cfi");
    EXPECT_EQ(sample.user_regs.value().size(), 3U);
    EXPECT_EQ(sample.user_regs->at("ip"), sample.ip);
  }
  EXPECT_THAT(regprof_output({"info", "-i", file}), testing::HasSubstr("service=demo"));
}

}  // namespace
}  // namespace regprof::test
