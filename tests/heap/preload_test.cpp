#include <nlohmann/json.hpp>
#include <sys/wait.h>

#include <cmath>
#include <csignal>
#include <filesystem>

#include "base/text/text.h"
#include "heap/heap_recording.h"
#include "support/binaries.h"
#include "support/machine.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Heap : public HeapRecording {
 protected:
  /// The scene has printed its pid after "ready", and waits for a signal.
  pid_t paused_scene(const Subprocess& recorder) {
    EXPECT_TRUE(recorder.wait_for_output("ready"));
    return static_cast<pid_t>(parse_unsigned(trim(output_of({"pgrep", "-P", std::to_string(recorder.pid())}))).value());
  }
};

TEST_F(Heap, ExactModeHasEveryByte) {
  EXPECT_THAT(record({"--heap=1", scenes(), "basics"}), Not(HasSubstr("warning")));
  expect_basics();
  EXPECT_EQ(whole_share(script_samples(recording())), 1);
}

TEST_F(Heap, NeedsNoPrivilege) {
  if (!users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  std::filesystem::copy(scenes(), folder_ / "scenes");
  record({"--heap=1", folder_ / "scenes", "basics"}, {.environment = {"HOME=" + folder_.path()}, .unprivileged = true});
  expect_basics();
}

TEST_F(Heap, IsSeenUnderMusl) {
  REQUIRE_PROGRAM("musl-gcc");
  record({"--heap=1", scenes({}, "musl-gcc"), "basics"});
  expect_basics();
}

TEST_F(Heap, SampledBytesAreWithinTheirError) {
  constexpr double kMean = 128 << 10;
  constexpr double kTruth = 50'000'000;
  record({"--heap=128K", scenes(), "mixture"});
  HeapByFunction bytes = by_function(script_samples(recording()));
  // The variance of an estimate is at most the bytes times the mean distance.
  const double six_deviations = 6 * std::sqrt(kTruth * kMean);
  for (const char* function : {"small", "medium", "large", "drip"})
    EXPECT_NEAR(static_cast<double>(bytes[function].allocated), kTruth, six_deviations) << function;
  EXPECT_NEAR(static_cast<double>(bytes["large"].allocated), kTruth, kTruth / 10);
  EXPECT_EQ(bytes["drip"].unfreed, bytes["drip"].allocated);
  EXPECT_EQ(bytes["small"].unfreed + bytes["medium"].unfreed + bytes["large"].unfreed, 0);
}

TEST_F(Heap, AChildHasItsOwnBlocksAndExecFreesThem) {
  record({"--heap=1", scenes(), "family"});
  HeapByFunction bytes = by_function(script_samples(recording()));
  EXPECT_EQ(bytes["family"], (HeapBytes{6050, 6050, 6000}));
  EXPECT_EQ(bytes["in_child"], (HeapBytes{777, 0, 777}));
  EXPECT_EQ(bytes["before_exec"], (HeapBytes{4444, 0, 0}));
  EXPECT_EQ(bytes["leak"], (HeapBytes{9000, 9000, 9000}));
}

TEST_F(Heap, LargeMappingsAreShownOnTheirOwn) {
  record({"--heap=1", scenes(), "map"});
  const std::vector<ScriptSample> samples = script_samples(recording());
  EXPECT_EQ(by_function(samples, {"mapped", "peak-mapped", "still-mapped"})["map"],
            (HeapBytes{(8 + 1 + 2) << 20, 9 << 20, 5 << 20}));
  EXPECT_EQ(by_function(samples)["map"], (HeapBytes{4 << 20, 4 << 20, 0}));
}

TEST_F(Heap, ACoroutinesStackIsCopiedWithoutAFault) {
  record({"--heap=1", scenes(), "coroutine"});
  EXPECT_EQ(by_function(script_samples(recording()))["on_own_stack"].unfreed, 888);
}

TEST_F(Heap, RustsDefaultAllocatorIsSeen) {
  REQUIRE_PROGRAM("rustc");
  record({"--heap=1", compile("tests/programs/heap/boxes.rs", {"-O", "-g"}, "rustc")});
  std::vector<ScriptSample> samples = script_samples(recording());
  std::map<std::string, std::uint64_t> bytes;
  for (const ScriptSample& sample : samples)
    bytes[sample.event] += sample.has_function("with_vectors") ? sample.period : 0;
  EXPECT_EQ(bytes["allocated"], 12'000);
  EXPECT_EQ(bytes["unfreed"], 7'000);
}

TEST_F(Heap, AScriptsAllocationHasItsFramesAndTheRuntimeItsNotice) {
  const std::string script = folder_.write("cache.py", "def fill():\n    return bytes(50_000_000)\n\nkept = fill()\n");
  EXPECT_THAT(record({"--heap", "/usr/bin/python3", "-S", script}), HasSubstr("PYTHONMALLOC=malloc"));
  const std::vector<ScriptSample> samples = script_samples(recording(), {"-e", "peak"});
  ASSERT_FALSE(samples.empty());
  const ScriptSample& largest = *std::ranges::max_element(samples, {}, &ScriptSample::period);
  EXPECT_THAT(largest.user_stack(), testing::ContainsRegex(";<module>;(.*;)?fill"));
  EXPECT_EQ(std::ranges::find(largest.frames, "fill", &ScriptFrame::function)->line, 2);
}

TEST_F(Heap, AProgramThatIsMissedRunsAsEverAndIsNamed) {
  REQUIRE_X86_MACHINE();
  const std::string messages = record({"--heap", "sh", "-c", "\"$0\" leak && true", scenes({"-m32"})});
  EXPECT_THAT(messages, Not(HasSubstr("ld.so")));
  EXPECT_THAT(messages, HasSubstr("(32-bit) is not recorded"));
}

TEST_F(Heap, AStaticChildIsHookedSoonAfterItsStart) {
  REQUIRE_X86_MACHINE();
  Subprocess recorder(
      {regprof_path(), "record", "-o", recording(), "--heap=1", "env", scenes({"-static"}), "pause", "basics"});
  const pid_t scene = paused_scene(recorder);
  EXPECT_TRUE(recorder.wait_for_output("its first allocations are missing"));
  kill(scene, SIGUSR1);
  EXPECT_EQ(recorder.wait().status, 0);
  expect_basics();
}

TEST_F(Heap, TheTargetOutlivesAKilledRecorder) {
  Subprocess recorder(
      {regprof_path(), "record", "-o", recording(), "--heap=1", scenes(), "pause", "flood", "family", "done"});
  const pid_t scene = paused_scene(recorder);
  kill(recorder.pid(), SIGKILL);
  kill(scene, SIGUSR1);
  EXPECT_TRUE(recorder.wait_for_output("done"));
  EXPECT_THAT(recorder.wait().err, Not(HasSubstr("ld.so")));
}

TEST_F(Heap, AStoppedRecorderLosesSamplesButMakesNoLeak) {
  Subprocess recorder({regprof_path(), "record", "-o", recording(), "--heap=1", scenes(), "pause", "flood", "done"});
  const pid_t scene = paused_scene(recorder);
  kill(recorder.pid(), SIGSTOP);
  siginfo_t stop{};
  ASSERT_EQ(waitid(P_PID, static_cast<id_t>(recorder.pid()), &stop, WSTOPPED), 0);
  kill(scene, SIGUSR1);
  EXPECT_TRUE(recorder.wait_for_output("done"));
  kill(recorder.pid(), SIGCONT);
  EXPECT_THAT(recorder.wait().err, HasSubstr("some allocations are missing"));
  const HeapBytes flood = by_function(script_samples(recording()))["flood"];
  EXPECT_GT(flood.allocated, 0);
  EXPECT_LT(flood.allocated, 300 * 64);
  EXPECT_EQ(flood.unfreed, 0);
}

TEST_F(Heap, EveryReaderHasTheThreeMeasures) {
  record({"--heap=1", "--label", "service=api", scenes(), "basics"});
  const auto measures = [](const std::string& json) {
    std::map<std::string, std::uint64_t> weights;
    const nlohmann::json report = nlohmann::json::parse(json);
    for (const nlohmann::json& event : report["events"]) {
      EXPECT_EQ(event["unit"], "bytes");
      weights[event["name"]] = event["weight"];
    }
    return weights;
  };
  const Arguments report{"report", "--json", "--label", "service=api", "--function", "hold", "-i"};
  const auto report_of = [&](const std::string& path, const RunOptions& options = {}) {
    Arguments arguments = report;
    arguments.push_back(path);
    return measures(regprof_output(arguments, options));
  };
  const std::map<std::string, std::uint64_t> expected{{"allocated", 1'000'000}, {"peak", 1'000'000}, {"unfreed", 0}};
  EXPECT_EQ(report_of(recording()), expected);
  EXPECT_EQ(report_of("-", {.input_file = recording()}), expected);
  regprof_output({"export", "-i", recording(), "--format", "perf", "-o", folder_ / "copy.data"});
  EXPECT_EQ(report_of(folder_ / "copy.data"), expected);
  EXPECT_THAT(regprof_output({"export", "-i", recording(), "--format", "folded", "-e", "unfreed"}),
              HasSubstr(";main;basics;leak 9000\n"));
  EXPECT_THAT(regprof_output({"report", "-i", recording(), "-e", "peak"}), HasSubstr("976.6 KiB"));
}

TEST_F(Heap, ADiffNamesTheLeakThatGrew) {
  record({"--heap=1", scenes(), "basics"});
  record({"--heap=1", scenes(), "basics", "leak"});
  const std::string diff = regprof_output({"diff", recording() + ".old", recording(), "-e", "unfreed"});
  EXPECT_THAT(diff, testing::ContainsRegex("\\+100.0%[^\n]* leak\n"));
  EXPECT_THAT(diff, Not(HasSubstr("No single function stands out")));
}

TEST_F(Heap, WhatCannotBeRecordedIsRefused) {
  for (const Arguments& wrong :
       {Arguments{"--heap=0"}, {"--heap", "-C", "0"}, {"--heap", "-F", "99"}, {"--heap", "--call-graph", "fp"}}) {
    Arguments arguments{"record", "-o", recording()};
    arguments.insert(arguments.end(), wrong.begin(), wrong.end());
    arguments.emplace_back("true");
    const RunResult result = run_regprof(arguments);
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("--heap"));
  }
}

}  // namespace
}  // namespace regprof::test
