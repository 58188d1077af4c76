#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "lab/lab.h"

namespace regprof::test {
namespace {

constexpr std::uint64_t kFirstKernelAddress = std::uint64_t{1} << 63;
constexpr const char* kBothAbis = "tree-arm64 400 && tree-arm32 400";

/// How the callers of the functions in `program` were found.
std::set<std::string> ways_out_of(const std::vector<ScriptSample>& samples, const std::string& program) {
  std::set<std::string> ways;
  for (const ScriptSample& sample : samples) {
    for (std::size_t i = 1; i < sample.frames.size(); ++i) {
      const ScriptFrame& callee = sample.frames[i - 1];
      if (callee.module == "/fx/" + program && callee.function == "outer") ways.insert(sample.frames[i].via);
    }
  }
  return ways;
}

bool has_kernel_frame(const ScriptSample& sample) {
  return std::ranges::any_of(sample.frames, [](const ScriptFrame& frame) {
    return frame.mode == "kernel" || frame.address >= kFirstKernelAddress;
  });
}

bool is_in_getppid(const ScriptSample& sample) {
  return sample.has_function("syscall_branch") && sample.has_function("el0t_64_sync");
}

class LabCapture : public Lab, public testing::WithParamInterface<const char*> {};

TEST_P(LabCapture, OneRecordingHasTheTrueStacksOfBothAbis) {
  const auto samples = samples_of({"--capture", GetParam(), "-F", "499", "sh", "-c", kBothAbis});
  expect_calltree(samples, "tree-arm64", "arm64");
  expect_calltree(samples, "tree-arm32", "arm32");
  EXPECT_THAT(ways_out_of(samples, "tree-arm32"), testing::ElementsAre("exidx"));
  EXPECT_TRUE(std::ranges::any_of(samples, is_in_getppid));
}

TEST_P(LabCapture, SkidIsNotedAndChargedToUserCode) {
  const auto samples = samples_of({"--capture", GetParam(), "-e", "cycles:u", "-c", "1000003", "--intr-regs", "sh",
                                   "-c", "tree-arm64 1500 k && tree-arm32 1500 k"});
  std::map<std::string, int> skidded;
  for (const ScriptSample& sample : samples) {
    EXPECT_EQ(sample.mode, "user");
    EXPECT_LT(sample.raw_ip, kFirstKernelAddress);
    EXPECT_FALSE(has_kernel_frame(sample));
    if (!sample.has_note("skid")) continue;
    EXPECT_FALSE(sample.intr_regs);
    if (sample.stack_end == "root" && sample.has_function("syscall_branch")) ++skidded[sample.abi];
  }
  EXPECT_GE(skidded["arm64"], 3);
  EXPECT_GE(skidded["arm32"], 3);
}

INSTANTIATE_TEST_SUITE_P(Captures, LabCapture, testing::Values("perf", "bpf"),
                         [](const auto& capture) { return std::string(capture.param); });

TEST_F(Lab, BpfReachesTheRootOfAStackDeeperThanAnyDump) {
  for (const char* program : {"deep-arm64", "deep-arm32"}) {
    record({"--capture", "bpf", "-e", "cpu-clock:u", "-F", "49", "sh", "-c", "timeout 3 $0; true", program});
    const auto samples = samples_in(script_samples(data_), program);
    ASSERT_GE(samples.size(), 10U) << program;
    EXPECT_GE(whole_share(samples), 0.9) << program;
  }
}

TEST_F(Lab, TheLoadersFirstInstructionIsARoot) {
  const auto samples = samples_of({"-e", "page-faults:u", "-c", "1", "tree-arm64", "0"});
  ASSERT_FALSE(samples.empty());
  ASSERT_EQ(samples.front().frames.size(), 1U);
  EXPECT_THAT(samples.front().frames.front().module, testing::HasSubstr("ld-linux"));
  EXPECT_EQ(samples.front().stack_end, "root");
}

TEST_F(Lab, Arm32UnwindsByDebugFrameAlone) {
  const auto samples = samples_of({"-F", "499", "tree-dbgframe", "400"});
  expect_calltree(samples, "tree-dbgframe", "arm32");
  EXPECT_THAT(ways_out_of(samples, "tree-dbgframe"), testing::ElementsAre("cfi"));
}

TEST_F(Lab, AnOrdinaryUserGetsUserStacksOfBothAbis) {
  const auto samples = samples_of({"-F", "499", "sh", "-c", kBothAbis}, {.unprivileged = true});
  expect_calltree(samples, "tree-arm64", "arm64");
  expect_calltree(samples, "tree-arm32", "arm32");
  EXPECT_TRUE(std::ranges::none_of(samples, has_kernel_frame));
}

TEST_F(Lab, TheWholeMachineIncludesRunningProcessesAndNewOnes) {
  const Subprocess running({"tree-arm32", "600000", "p"});
  const auto samples = samples_of({"-a", "-F", "499", "--", "tree-arm64", "800"});
  expect_calltree(samples, "tree-arm64", "arm64");
  const auto others = samples_in(samples, "tree-arm32");
  ASSERT_GE(others.size(), 100U);
  EXPECT_GE(whole_share(others), 0.97);
  for (const ScriptSample& sample : others)
    EXPECT_TRUE(is_true_calltree_stack(sample, "tree-arm32")) << sample.user_stack();
}

using LabWithPointerAuthentication = Lab;

TEST_F(LabWithPointerAuthentication, SignedReturnAddressesAreStripped) {
  for (const char* capture : {"perf", "bpf"}) {
    SCOPED_TRACE(capture);
    const auto samples = samples_of({"--capture", capture, "-F", "499", "--user-regs", "tree-signed", "600"});
    expect_calltree(samples, "tree-signed", "arm64");
    EXPECT_THAT(ways_out_of(samples, "tree-signed"), testing::ElementsAre("cfi"));
    const auto is_signed = [](const ScriptSample& sample) {
      return sample.user_regs && sample.user_regs->at("lr") >> 48 != 0;
    };
    EXPECT_TRUE(std::ranges::any_of(samples, is_signed)) << "this CPU signs no pointers";
  }
}

}  // namespace
}  // namespace regprof::test
