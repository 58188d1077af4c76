#include <gmock/gmock.h>

#include <algorithm>

#include "lab/lab.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;

std::vector<std::string> both_trees() { return {workload("tree", kNativeAbi), workload("tree", kCompatAbi)}; }
std::string run_both_abis() { return both_trees()[0] + " {ms} && " + both_trees()[1] + " {ms}"; }

void expect_calltrees_of_both_abis(const std::vector<ScriptSample>& samples) {
  for (const char* abi : {kNativeAbi, kCompatAbi}) expect_calltree(samples, workload("tree", abi), abi);
}

bool is_in_getppid(const ScriptSample& sample) {
  return sample.has_function("syscall_branch") &&
         (sample.has_function("el0t_64_sync") || sample.has_function("do_syscall_64"));
}

/// For calltree.c in its "p" branch, which was running before the recording began.
void expect_running_calltree(const std::vector<ScriptSample>& samples, const std::string& program) {
  const auto own = samples_in(samples, program);
  ASSERT_GE(own.size(), 100U);
  EXPECT_GE(whole_share(own), 0.97);
  for (const ScriptSample& sample : own) EXPECT_TRUE(is_true_calltree_stack(sample, program)) << sample.user_stack();
}

/// "auto" is BPF on a kernel that can have it.
class LabCapture : public Lab, public testing::WithParamInterface<const char*> {};

TEST_P(LabCapture, PythonsFramesStandAmongTheNativeOnes) {
  const std::string script =
      "import time\n"
      "def key(count):\n"
      "  for _ in range(count): pass\n"
      "def main():\n"
      "  end = time.process_time() + 4\n"
      "  while time.process_time() < end: sorted([20000], key=key)\n"
      "main()";
  std::vector<ScriptSample> samples =
      samples_of({"--capture", GetParam(), "-e", "cpu-clock", "-F", "99", "/usr/bin/python3", "-S", "-c", script});
  std::erase_if(samples, [](const ScriptSample& sample) { return !sample.has_function("key"); });
  EXPECT_GE(samples.size(), 50U);
  EXPECT_GE(whole_share(samples), 0.97);
  for (const ScriptSample& sample : samples) {
    ASSERT_THAT(sample.user_stack(), testing::ContainsRegex(";<module>;(.*;)?main;.*_PyEval_EvalFrameDefault;key"));
    ASSERT_EQ(std::ranges::find(sample.frames, "main", &ScriptFrame::function)->line, 6U);
  }
}

TEST_P(LabCapture, OneRecordingHasTheTrueStacksOfBothAbis) {
  const auto samples =
      enough_samples_of(both_trees(), {"--capture", GetParam(), "-F", "499", "sh", "-c", run_both_abis()});
  expect_calltrees_of_both_abis(samples);
  EXPECT_TRUE(std::ranges::any_of(samples, is_in_getppid));
}

TEST_P(LabCapture, TheWholeMachineIncludesRunningProcessesAndNewOnes) {
  const std::string old_one = workload("tree", kCompatAbi);
  const std::string new_one = workload("tree", kNativeAbi);
  const Subprocess running({old_one, "600000", "p"});
  const auto samples =
      enough_samples_of(both_trees(), {"-a", "--capture", GetParam(), "-F", "499", "--", new_one, "{ms}"});
  expect_calltree(samples, new_one, kNativeAbi);
  expect_running_calltree(samples, old_one);
}

TEST_P(LabCapture, WaitingTimeHasTheStackOfTheWait) {
  std::uint64_t slept_ns = 0;
  for (const ScriptSample& sample : samples_of({"--off-cpu", "--capture", GetParam(), "sleep", "1"})) {
    if (sample.event == "off-cpu" && sample.has_function("do_nanosleep")) slept_ns += sample.period;
  }
  EXPECT_GT(slept_ns, 900'000'000U);
}

INSTANTIATE_TEST_SUITE_P(Captures, LabCapture, testing::Values("perf", "auto"),
                         [](const auto& capture) { return std::string(capture.param); });

TEST_F(Lab, AWaitHasItsReasonAndWithBpfItsWaker) {
  std::map<std::string, ScriptSample> last;
  for (ScriptSample& sample : samples_of({"--off-cpu", "sh", "-c", "(sleep 2; echo x) | cat"})) {
    if (sample.event == "off-cpu" && (sample.has_function("do_nanosleep") || sample.has_function("pipe_read"))) {
      ScriptSample& kept = last[sample.comm + " " + sample.labels["wait"]];
      if (!kept.labels.contains("waker")) kept = std::move(sample);
    }
  }
  ASSERT_TRUE(last.contains("sleep sleep") && last.contains("cat io"));
  EXPECT_FALSE(last["sleep sleep"].labels.contains("waker"));
  EXPECT_EQ(last["cat io"].labels["waker"], may_capture_by_bpf() ? "sh" : "");
}

TEST_F(Lab, AStackDeeperThanAnyDumpIsWholeWhereTheKernelHasBpf) {
  for (const char* abi : {kNativeAbi, kCompatAbi}) {
    const std::string program = workload("deep", abi);
    SCOPED_TRACE(program);
    auto samples = samples_of({"-e", "cpu-clock:u", "-F", "19", program, "1500"});
    std::erase_if(samples, [](const ScriptSample& sample) { return !sample.has_function("leaf"); });
    ASSERT_GE(samples.size(), 5U);
    for (const ScriptSample& sample : samples) EXPECT_EQ(sample.stack_end, may_capture_by_bpf() ? "root" : "truncated");
  }
}

TEST_F(Lab, AskingForBpfWorksOrNamesTheKernelThatItNeeds) {
  const RunResult result = run_regprof({"record", "-o", data_, "--capture", "bpf", "true"});
  EXPECT_EQ(result.status, may_capture_by_bpf() ? 0 : 1) << result.err;
  EXPECT_EQ(result.err.find("needs Linux 5.17, and this kernel is older") == std::string::npos, may_capture_by_bpf())
      << result.err;
}

TEST_F(Lab, TheLoadersFirstInstructionIsARoot) {
  const auto samples = samples_of({"-e", "page-faults:u", "-c", "1", workload("tree", kNativeAbi), "0"});
  ASSERT_FALSE(samples.empty());
  ASSERT_EQ(samples.front().frames.size(), 1U);
  EXPECT_THAT(samples.front().frames.front().module, HasSubstr("ld-linux"));
  EXPECT_EQ(samples.front().stack_end, "root");
}

TEST_F(Lab, AnOrdinaryUserGetsUserStacksOfBothAbis) {
  const auto samples =
      enough_samples_of(both_trees(), {"-F", "499", "sh", "-c", run_both_abis()}, {.unprivileged = true});
  expect_calltrees_of_both_abis(samples);
  EXPECT_TRUE(std::ranges::none_of(samples, has_kernel_frame));
}

TEST_F(Lab, AnOrdinaryUserAttachesToTheirOwnProcess) {
  const std::string program = workload("tree", kNativeAbi);
  const Subprocess running({program, "600000", "p"}, {.unprivileged = true});
  expect_running_calltree(
      enough_samples_of({program}, {"-F", "499", "-p", std::to_string(running.pid()), "--duration", "{ms}ms"},
                        {.unprivileged = true}),
      program);
}

TEST_F(Lab, AnOrdinaryUserRecordsTheWholeMachineAfterFollowingTheAdvice) {
  const std::string program = workload("tree", kNativeAbi);
  const RunResult refused = run_regprof({"record", "-o", data_, "-a", "true"}, {.unprivileged = true});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("kernel.perf_event_paranoid=0"));
  set_paranoid(0);
  const auto samples = enough_samples_of({program}, {"-a", "-F", "499", "--", program, "{ms}"}, {.unprivileged = true});
  set_paranoid(2);
  expect_calltree(samples, program, kNativeAbi);
}

TEST_F(Lab, ARecordingKeepsTheNamesOfAProgramThatIsGone) {
  const std::string copy = folder_ / "gone";
  output_of({"cp", "/fx/" + workload("tree", kNativeAbi), copy});
  enough_samples_of({"gone"}, {"-F", "499", copy, "{ms}"});
  output_of({"rm", copy});
  expect_calltree(script_samples(data_), "gone", kNativeAbi);
}

}  // namespace
}  // namespace regprof::test
