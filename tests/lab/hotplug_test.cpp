// CPU 1 comes online during a recording, and then runs calltree.c alone.

#include <gmock/gmock.h>

#include <fstream>

#include "lab/lab.h"

namespace regprof::test {
namespace {

class X86LabHotplug : public Lab {
 protected:
  void TearDown() override {
    if (!IsSkipped()) set_online(true);
  }

  static void set_online(bool is_online) {
    std::ofstream online("/sys/devices/system/cpu/cpu1/online");
    ASSERT_TRUE(online << is_online << std::flush);
  }

  /// The workload is started by a grandchild, which is there before the CPU is.
  void expect_true_stacks_after(const std::function<void()>& hotplug, Arguments options, const RunOptions& user = {}) {
    const TempDir signals;
    const std::string script =
        R"((echo ready; until [ -e "$1" ]; do sleep 0.1; done; taskset 2 "$0" 2000 p; true); true)";
    const std::string program = workload("tree", kNativeAbi);
    options.insert(options.begin(), {"regprof", "record", "-o", signals / "data", "-F", "99"});
    options.insert(options.end(), {"--", "sh", "-c", script, program, signals / "go"});
    Subprocess recorder(options, user);
    ASSERT_TRUE(recorder.wait_for_output("ready"));
    hotplug();
    ASSERT_TRUE(recorder.wait_for_output("CPU 1 has come online, and is sampled"));
    signals.write("go", "");
    const RunResult result = recorder.wait();
    ASSERT_EQ(result.status, 0) << result.err;

    const std::vector<ScriptSample> samples = samples_in(script_samples(signals / "data"), program);
    ASSERT_GE(samples.size(), 20U) << result.err;
    EXPECT_GE(whole_share(samples), 0.9);
    double seconds = 0;
    for (const ScriptSample& sample : samples) {
      EXPECT_TRUE(is_true_calltree_stack(sample, program)) << sample.user_stack();
      seconds += static_cast<double>(sample.period) / 1e9;
    }
    EXPECT_LT(seconds, 3) << "it runs for two seconds, so it has the event twice";
  }
};

TEST_F(X86LabHotplug, ACpuThatGoesOfflineAndReturnsKeepsItsStacks) {
  const auto leave_and_return = [] {
    set_online(false);
    set_online(true);
  };
  expect_true_stacks_after(leave_and_return, {"-e", "cpu-clock:u"});
  expect_true_stacks_after(leave_and_return, {"-e", "cpu-clock:u", "-a"});
}

TEST_F(X86LabHotplug, ACpuThatIsAddedIsSampled) {
  for (const Arguments& options : std::vector<Arguments>{
           {"-e", "cpu-clock:u"}, {"-e", "cpu-clock:u", "-a"}, {"-e", "{cpu-clock,page-faults}:Su"}}) {
    SCOPED_TRACE(testing::PrintToString(options));
    set_online(false);
    expect_true_stacks_after([] { set_online(true); }, options);
  }
}

TEST_F(X86LabHotplug, AnOrdinaryUserGetsTheAddedCpuToo) {
  set_online(false);
  expect_true_stacks_after([] { set_online(true); }, {}, {.unprivileged = true});
}

}  // namespace
}  // namespace regprof::test
