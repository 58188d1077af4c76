#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "lab/lab.h"

namespace regprof::test {
namespace {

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

class Arm64LabCapture : public Lab, public testing::WithParamInterface<const char*> {};

TEST_P(Arm64LabCapture, JavasFramesAreThoseThatTheProgramCanHave) {
  // The callers in tests/programs/java/KnownStacks.java, without the class.
  const std::map<std::string, std::set<std::string>> callers{{"round", {"main"}},
                                                             {"dispatch", {"round"}},
                                                             {"area", {"dispatch"}},
                                                             {"mix", {"area", "spin"}},
                                                             {"even", {"round", "odd"}},
                                                             {"odd", {"even"}},
                                                             {"spin", {"even", "apply"}},
                                                             {"copy", {"round"}},
                                                             {"compare", {"round"}},
                                                             {"recover", {"round"}},
                                                             {"refuse", {"recover", "refuse"}},
                                                             {"apply", {"round"}},
                                                             {"<init>", {"main", "refuse"}}};
  std::vector<ScriptSample> samples = samples_of({"--capture", GetParam(), "-e", "cpu-clock", "-F", "99",
                                                  "/opt/java/bin/java", "-cp", "/fx/known.jar", "KnownStacks", "10"});
  std::erase_if(samples, [](const ScriptSample& sample) { return sample.comm != "java" || sample.mode != "user"; });
  EXPECT_GE(whole_share(samples), 0.97);
  std::size_t named = 0;
  for (const ScriptSample& sample : samples) {
    std::string callee;
    for (const ScriptFrame& frame : sample.frames) {
      if (frame.file != "KnownStacks.java") continue;
      const std::string method = frame.function.substr(frame.function.rfind('.') + 1);
      ASSERT_TRUE(callee.empty() || callers.at(callee).contains(method)) << sample.user_stack();
      callee = method;
    }
    if (callee == "main") ++named;
  }
  EXPECT_GE(named, 200U);
}

TEST_P(Arm64LabCapture, Arm32UnwindsByExidxAlone) {
  const auto samples = samples_of({"--capture", GetParam(), "-F", "499", "tree-arm32", "400"});
  expect_calltree(samples, "tree-arm32", "arm32");
  EXPECT_THAT(ways_out_of(samples, "tree-arm32"), testing::ElementsAre("exidx"));
}

TEST_P(Arm64LabCapture, SkidIsNotedAndChargedToUserCode) {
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

INSTANTIATE_TEST_SUITE_P(Captures, Arm64LabCapture, testing::Values("perf", "bpf"),
                         [](const auto& capture) { return std::string(capture.param); });

TEST_F(Arm64Lab, Arm32UnwindsByDebugFrameAlone) {
  const auto samples = samples_of({"-F", "499", "tree-dbgframe", "400"});
  expect_calltree(samples, "tree-dbgframe", "arm32");
  EXPECT_THAT(ways_out_of(samples, "tree-dbgframe"), testing::ElementsAre("cfi"));
}

using Arm64LabWithPointerAuthentication = Lab;

TEST_F(Arm64LabWithPointerAuthentication, SignedReturnAddressesAreStripped) {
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
