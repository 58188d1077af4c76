// Each test makes a recording with one fault, reads the audit's remedy, and follows it.

#include <csignal>
#include <thread>
#include <utility>

#include "base/text/text.h"
#include "commands/audited.h"
#include "commands/java_programs.h"

namespace regprof::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using Advice = Audited;

TEST_F(Advice, KernelTimeThatAUserMayNotSampleNeedsRoot) {
  REQUIRE_USERS_WITHOUT_KERNEL_SAMPLES();
  const Arguments command{shares(), "kernel=450", "plain=150"};
  record(command, true);
  EXPECT_EQ(audit()["verdict"], "poor");
  EXPECT_THAT(advice("unsampled"), AllOf(HasSubstr("in the kernel"), HasSubstr("Record as root")));
  record(command);
  EXPECT_NEAR(totals()["in_system_calls"], 450, 60);
}

TEST_F(Advice, KernelTimeThatRootLeftOutIsNoFault) {
  regprof_output({"record", "-o", data_, "-e", "cpu-clock:u", shares(), "kernel=300", "plain=200"});
  EXPECT_EQ(audit()["verdict"], "good");
  EXPECT_THAT(advice(), AllOf(HasSubstr("without the modifier :u"), Not(HasSubstr("root"))));
}

TEST_F(Advice, ShortThreadsNeedTheCommandsCgroup) {
  REQUIRE_CGROUPS();
  record({"--no-cgroup", shares(), "threads=400"});
  EXPECT_EQ(audit()["verdict"], "poor");
  EXPECT_THAT(advice("unsampled"), HasSubstr("Record without --no-cgroup."));

  const Subprocess server(
      {"sh", "-c", "until [ -e go ]; do sleep 0.01; done; \"$0\" threads=400; : >done; sleep 60", shares()},
      {.folder = folder_.path()});
  record({"-p", std::to_string(server.pid()), "sh", "-c", ": >go; until [ -e done ]; do sleep 0.05; done"});
  EXPECT_THAT(advice("unsampled"), AllOf(HasSubstr("`regprof record -- COMMAND`"), Not(HasSubstr("root"))));

  record({shares(), "threads=400"});
  EXPECT_NEAR(totals()["in_short_threads"], 400, 80);
}

TEST_F(Advice, TimeInBpfCallsNeedsTheOtherCapture) {
  REQUIRE_BPF();
  record({shares(), "bpf=600"});
  if (totals()["in_bpf_calls"] > 540) GTEST_SKIP() << "this kernel keeps the samples in bpf()";
  EXPECT_NE(audit()["verdict"], "good");
  EXPECT_THAT(advice("unsampled"), HasSubstr("`--capture perf`"));
  record({"--capture", "perf", shares(), "bpf=600"});
  EXPECT_NEAR(totals()["in_bpf_calls"], 600, 60);
}

TEST_F(Advice, ACutStackNeedsWhatThisRecordingLacked) {
  REQUIRE_BPF();
  if (users_may_profile()) {
    record({shares(), "deep=100"}, true);
    EXPECT_THAT(advice("truncated"), HasSubstr("Record as root"));
  }
  record({"--capture", "perf", shares(), "deep=100"});
  EXPECT_THAT(advice("truncated"), AllOf(HasSubstr("`--capture bpf`"), Not(HasSubstr("root"))));
  record({"--call-graph", "dwarf,4096", shares(), "deep=100"});
  EXPECT_THAT(advice("truncated"), HasSubstr("without `--call-graph dwarf,4096`"));
  record({"--capture", "bpf", "-m", "64M", shares(), "deep=100"});
  EXPECT_LT(audit()["measures"][0]["broken_weight"], 5'000'000);
}

TEST_F(Advice, AThreadThatWasAsleepIsJudgedByItsTimeAndNeedsBpf) {
  REQUIRE_BPF();
  REQUIRE_KERNEL("6.1");
  const Subprocess sleeper({program("tests/programs/sleeper.c")});
  const Subprocess busy({shares(), "naps=60000"});
  ASSERT_TRUE(sleeper.wait_for_output("waiting"));
  while (read_file("/proc/" + std::to_string(sleeper.pid()) + "/stat").value().find(") S ") == std::string::npos) {
    std::this_thread::yield();
  }
  const std::string pids = std::to_string(sleeper.pid()) + "," + std::to_string(busy.pid());
  // A sleeper's stack serves only for the time after it was read.
  const auto record_until_read = [&](const char* capture, const std::string& targets) {
    std::filesystem::remove(data_);
    Subprocess recorder({regprof_path(), "record", "-o", data_, "--off-cpu", "--capture", capture, "-p", targets});
    EXPECT_TRUE(recorder.wait_for_output("regprof: recording"));
    EXPECT_TRUE(wait_for_samples(data_, 1, [&](const ScriptSample& sample) {
      return std::cmp_equal(sample.pid, sleeper.pid()) && !sample.frames.empty();
    }));
    kill(recorder.pid(), SIGTERM);
    recorder.wait();
  };
  record_until_read("perf", pids);
  const nlohmann::json found = audit();
  EXPECT_LT(found["broken_stacks"].get<int>() * 20, found["samples"].get<int>());
  EXPECT_EQ(found["verdict"], "poor");
  EXPECT_THAT(advice(), AllOf(HasSubstr("already asleep"), HasSubstr("`--capture bpf`"), Not(HasSubstr(".cfi"))));

  record_until_read("bpf", std::to_string(sleeper.pid()));
  const std::vector<ScriptSample> waits = script_samples(data_);
  ASSERT_FALSE(waits.empty());
  EXPECT_THAT(waits.back().user_stack(), HasSubstr(";main;waiter;"));
  EXPECT_EQ(waits.back().stack_end, "root");
}

TEST_F(Advice, AFileThatWasGoneIsToldFromOneThatWasClosed) {
  if (!users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  // The shell's parent is the recorder, which is stopped so that it comes too late.
  const auto record_and_then = [&](const std::string& action) {
    record({"-F", "199", "sh", "-c",
            "rm -f own; cp \"$0\" own; kill -STOP $PPID; ./own plain=100; " + action + "; kill -CONT $PPID", shares()},
           true);
    return advice("missing-binary");
  };
  EXPECT_THAT(record_and_then("rm own"), AllOf(HasSubstr("deleted"), HasSubstr("Keep it"), Not(HasSubstr("can read"))));
  EXPECT_THAT(record_and_then("chmod 0 own"), HasSubstr("a user who can read"));
  EXPECT_EQ(record_and_then("true"), "");
}

TEST_F(Advice, ACProgramsOwnCodeNeedsNoFlagOfJavaOrNode) {
  REQUIRE_X86_MACHINE();
  const std::string own_code = program("tests/programs/own_code.c");
  record({own_code});
  EXPECT_THAT(advice(), AllOf(HasSubstr("keep a frame pointer"), HasSubstr("write a perf map"), Not(HasSubstr("-XX")),
                              Not(HasSubstr("node"))));
  std::filesystem::remove(trim(record({own_code, "helpful"})));
  EXPECT_GT(totals()["made_here"], 200);
  EXPECT_LT(audit()["measures"][0]["broken_weight"], 10'000'000);
}

TEST_F(Advice, NodeNeedsNoFlagAndNoRebuild) {
  REQUIRE_PROGRAM("node");
  REQUIRE_X86_MACHINE();
  record({"node", source_path("tests/programs/hot_function.js")});
  const nlohmann::json found = audit();
  EXPECT_LT(found["unnamed"].get<int>() * 2, found["samples"].get<int>());
  EXPECT_THAT(advice(), AllOf(Not(HasSubstr("--perf-basic-prof")), Not(HasSubstr("Build ")), Not(HasSubstr("-XX"))));
}

TEST_F(Advice, JavaOfAnUnknownVersionNeedsItsTwoFlags) {
  REQUIRE_PROGRAM("javac");
  output_of({"javac", "-J-XX:TieredStopAtLevel=1", "-d", folder_.path(), source_path("tests/programs/HotMethod.java")});
  record({"java", future_java_option(), "HotMethod"});
  EXPECT_THAT(advice(),
              AllOf(HasSubstr("-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"), Not(HasSubstr("node"))));
  record({"java", future_java_option(), "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
          "-XX:+DumpPerfMapAtExit", "HotMethod"});
  std::filesystem::remove("/tmp/perf-" + std::to_string(script_samples(data_).back().pid) + ".map");
  const nlohmann::json found = audit();
  EXPECT_LT(found["unnamed"].get<int>() * 4, found["samples"].get<int>());
  EXPECT_LT(found["broken_stacks"].get<int>() * 4, found["samples"].get<int>());
}

}  // namespace
}  // namespace regprof::test
