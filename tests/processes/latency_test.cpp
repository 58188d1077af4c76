#include <gmock/gmock.h>

#include <random>

#include "processes/made_file.h"
#include "profile/load/parallelism.h"
#include "support/paths.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;

/// Four compilers run for 100 ms each at once. After 50 ms of nothing, the linker runs alone for 150 ms.
class Latency : public testing::Test {
 protected:
  using Rows = std::map<std::string, std::uint64_t>;

  void SetUp() override {
    MadeFile file(path, std::nullopt);
    for (std::uint32_t cpu = 0; cpu < 4; ++cpu) file.name(10 + cpu, cpu == 0 ? "cc1" : "cc1plus");
    file.name(20, "ld");
    for (std::uint64_t end = 1; end <= 100; ++end) {
      for (std::uint32_t cpu = 0; cpu < 4; ++cpu) file.sample(10 + cpu, cpu, kSecond + end * kMillisecond);
    }
    for (std::uint64_t end = 151; end <= 300; ++end) file.sample(20, end % 4, kSecond + end * kMillisecond);
    file.finish();
  }

  TempDir folder;
  std::string path = folder / "build.data";
};

TEST_F(Latency, ChargesEachMomentToThoseThatRanInIt) {
  EXPECT_EQ(report_rows({"-i", path, "--by", "process", "--latency"}, "self_weight"),
            (Rows{{"cc1", 25 * kMillisecond}, {"cc1plus", 75 * kMillisecond}, {"ld", 150 * kMillisecond}}));
  const RunResult piped = run_regprof({"report", "-i", "-", "--latency"}, {.input_file = path});
  EXPECT_THAT(piped.out, HasSubstr("latency of cpu-clock: 250 ms in 550 samples"));
  EXPECT_THAT(piped.err, HasSubstr("on one CPU for 50.0% and on more for 33.3%. In 16.7% none of it ran"));
}

TEST_F(Latency, CountsTheSamplesThatAFilterHidesAsRunning) {
  EXPECT_EQ(report_rows({"-i", path, "--by", "process", "--latency", "--comm", "cc1"}, "self_weight"),
            (Rows{{"cc1", 25 * kMillisecond}}));
}

TEST_F(Latency, ReachesExportsAndKeepsRecordingsApart) {
  EXPECT_THAT(regprof_output({"export", "-i", path, "-i", path, "--latency", "--comm", "cc1", "--format", "folded",
                              "--count", "weight"}),
              testing::EndsWith(" 50000\n"));
  for (const char* format : {"html", "firefox", "speedscope", "pprof", "svg"})
    regprof_output({"export", "-i", path, "--latency", "--format", format, "-o", folder / "out"});
  EXPECT_EQ(run_regprof({"diff", path, path, "--latency"}).status, 0);
}

TEST_F(Latency, IsRefusedWhereSamplesAreNotTime) {
  const RunResult calls = run_regprof({"report", "--latency", "-i", source_path("tests/fixtures/format-1/calls.data")});
  EXPECT_EQ(calls.status, 1);
  EXPECT_THAT(calls.err, HasSubstr("--latency needs samples that each stand for a length of CPU time"));
  EXPECT_EQ(run_regprof({"report", "--latency", "-i", path, "--weight", "arg1"}).status, 2);
}

TEST(Parallelism, AgreesWithCountingEachMoment) {
  std::mt19937 random(22);
  std::vector<int> busy(4000);
  std::vector<Parallelism::Span> spans;
  Parallelism parallelism;
  for (std::uint32_t cpu = 0; cpu < 5; ++cpu) {
    for (std::uint64_t start = random() % 50; start < 3900; start = spans.back().end + random() % 2 * (random() % 40)) {
      parallelism.add(cpu, spans.emplace_back(Parallelism::Span{start, start + 1 + random() % 7}));
      for (std::uint64_t moment = start; moment < spans.back().end; ++moment) ++busy[moment];
    }
  }
  parallelism.finish();
  for (const Parallelism::Span span : spans) {
    double expected = 0;
    for (std::uint64_t moment = span.start; moment < span.end; ++moment) expected += 1.0 / busy[moment];
    ASSERT_NEAR(parallelism.wall_clock_ns(span), expected, 1e-6);
  }
  EXPECT_EQ(parallelism.histogram().at(2), std::ranges::count(busy, 2));
}

}  // namespace
}  // namespace regprof::test
