// The recorder costs nobody a file, leaves no processes behind, and keeps away from what a kernel cannot bear.

#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "base/text/text.h"
#include "support/doctor_report.h"
#include "support/machine.h"
#include "support/mock_machine.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class HarmlessRecorder : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  }

  /// Records `script` into files that rotate as fast as they can, named r.TIMESTAMP.
  static Arguments rotating(const Arguments& options, const std::string& script) {
    Arguments command{regprof_path(), "record", "--capture", "perf", "-o", "r", "--rotate", "1ms"};
    command.insert(command.end(), options.begin(), options.end());
    command.insert(command.end(), {"sh", "-c", script});
    return command;
  }

  /// A script that ends once so many files match the pattern.
  static std::string until_files(const std::string& pattern, int count) {
    return "until [ $(ls " + pattern + " 2>/dev/null | wc -l) -ge " + std::to_string(count) + " ]; do sleep 0.05; done";
  }

  [[nodiscard]] std::ptrdiff_t count_files(std::string_view prefix) const {
    return std::ranges::count_if(std::filesystem::directory_iterator(folder_.path()), [&](const auto& entry) {
      return entry.path().filename().string().starts_with(prefix);
    });
  }

  TempDir folder_;
  RunOptions here_{.folder = folder_.path()};
};

TEST_F(HarmlessRecorder, ASecondOneOnTheSameOutputIsRefusedBeforeItsCommandRuns) {
  Subprocess first({regprof_path(), "record", "--label", "n=first", "sh", "-c", until_files("go", 1)}, here_);
  ASSERT_TRUE(first.wait_for_output("recording"));
  for (const bool unprivileged : {false, users_may_profile()}) {
    // Without the sticky bit, the folder lets anyone move anyone's file.
    std::filesystem::permissions(folder_.path(), std::filesystem::perms::all);
    const RunResult second =
        run_regprof({"record", "touch", "ran"}, {.folder = folder_.path(), .unprivileged = unprivileged});
    EXPECT_EQ(second.status, 1);
    EXPECT_THAT(second.err, HasSubstr("still recording to regprof.data"));
  }
  EXPECT_EQ(count_files("ran"), 0);
  folder_.write("go", "");
  EXPECT_EQ(first.wait().status, 0);
  EXPECT_THAT(regprof_output({"info"}, here_), HasSubstr("n=first"));
  EXPECT_EQ(run_regprof({"record", "true"}, here_).status, 0);
}

TEST_F(HarmlessRecorder, KeepSparesTheFilesWhoseHookFailedAndSaysHowMany) {
  // The first two hooks fail.
  const std::string hook =
      R"(mkdir failed.1 2>/dev/null || mkdir failed.2 2>/dev/null || exec cp "$1" "saved.$1"; exit 3)";
  const RunResult result = run(rotating({"--keep", "1", "--on-rotate", hook}, until_files("saved.*", 3)), here_);
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("(status 3)"));
  EXPECT_THAT(result.err, HasSubstr("up to 100 files"));
  EXPECT_THAT(result.err, HasSubstr("failed for 2 files"));
  EXPECT_EQ(count_files("r."), 3);
}

TEST_F(HarmlessRecorder, TheCommandsOwnFailureComesBeforeAHooks) {
  EXPECT_EQ(run(rotating({"--on-rotate", "false"}, "exit 7"), here_).status, 7);
}

TEST_F(HarmlessRecorder, AHooksFailureIsSeenThoughSigchldWasIgnored) {
  const Subprocess target({"sleep", "600"});
  const auto status_with = [&](const std::string& hook) {
    return run({"env", "--ignore-signal=CHLD", regprof_path(), "record", "-p", std::to_string(target.pid()),
                "--duration", "10ms", "--rotate", "1s", "--on-rotate", hook},
               here_)
        .status;
  };
  EXPECT_EQ(status_with("false"), 1);
  EXPECT_EQ(status_with("true"), 0);
}

TEST_F(HarmlessRecorder, HooksThatHangDoNotPileUpAndASecondSignalEndsThem) {
  const std::string hook = R"(trap '' TERM; touch "started.$$"; exec sleep 600 # $1)";
  Subprocess recorder(
      rotating({"--keep", "1", "--on-rotate", hook},
               until_files("r.*", 8) + "; " + until_files("started.*", 4) + "; echo ready; exec sleep 600"),
      here_);
  ASSERT_TRUE(recorder.wait_for_output("ready"));
  kill(recorder.pid(), SIGTERM);
  ASSERT_TRUE(recorder.wait_for_output("waiting for the --on-rotate command"));
  kill(recorder.pid(), SIGTERM);
  const RunResult result = recorder.wait();
  EXPECT_EQ(result.status, 128 + SIGTERM);
  EXPECT_THAT(result.err, HasSubstr("was ended"));
  EXPECT_THAT(result.err, HasSubstr("did not run"));
  EXPECT_EQ(count_files("started."), 4);
  EXPECT_GE(count_files("r."), 8);
  for (const auto& entry : std::filesystem::directory_iterator(folder_.path())) {
    if (entry.path().stem() != "started") continue;
    const std::string status = "/proc/" + entry.path().extension().string().substr(1) + "/status";
    while (read_file(status).value_or("(zombie)").find("(zombie)") == std::string::npos) std::this_thread::yield();
  }
}

TEST_F(HarmlessRecorder, OneSignalLetsTheHooksFinish) {
  const std::string hook = until_files("go", 1) + R"(; cp "$1" "saved.$1")";
  Subprocess recorder(rotating({"--on-rotate", hook}, "trap 'exit 0' TERM; " + until_files("r.*", 6) +
                                                          "; echo ready; " + until_files("never", 1)),
                      here_);
  ASSERT_TRUE(recorder.wait_for_output("ready"));
  kill(recorder.pid(), SIGTERM);
  ASSERT_TRUE(recorder.wait_for_output("waiting for the --on-rotate command"));
  folder_.write("go", "");
  EXPECT_EQ(recorder.wait().status, 0);
  EXPECT_EQ(count_files("saved."), count_files("r."));
}

TEST_F(HarmlessRecorder, BpfIsNotUsedOnAKernelThatItCanDeadlock) {
  if (!may_capture_by_bpf()) GTEST_SKIP() << "needs root, and Linux 5.17 with BTF";
  if (read_file("/proc/kallsyms").value_or("").find(" __check_object_size") == std::string::npos) {
    GTEST_SKIP() << "the kernel lacks CONFIG_HARDENED_USERCOPY";
  }
  const auto debian = [](const std::string& version, const std::string& more = "UNUSED=") {
    return on_mock_machine({"MOCK_RELEASE=6.1.0-9-amd64", "MOCK_VERSION=#1 SMP Debian " + version, more});
  };
  const Arguments automatic{"record", "-o", folder_ / "data", "true"};
  const RunResult affected = run_regprof(automatic, debian("6.1.27-1"));
  EXPECT_EQ(affected.status, 0);
  EXPECT_THAT(affected.err, HasSubstr("BPF can deadlock Linux 6.1.27"));
  EXPECT_THAT(affected.err, HasSubstr("stacks from dumps"));
  EXPECT_THAT(run_regprof(automatic, debian("6.1.37-1")).err, HasSubstr("stacks by BPF"));

  const Arguments insisting{"record", "--capture", "bpf", "-o", folder_ / "data", "true"};
  const RunResult refused = run_regprof(insisting, debian("6.1.27-1"));
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("set REGPROF_KERNEL_HAS_USERCOPY_FIX=1"));
  EXPECT_EQ(run_regprof(insisting, debian("6.1.27-1", "REGPROF_KERNEL_HAS_USERCOPY_FIX=1")).status, 0);

  const DoctorReport report = run_doctor(debian("6.1.27-1"));
  EXPECT_EQ(report["bpf"].status, "unavailable");
  EXPECT_THAT(report["bpf"].result, HasSubstr("deadlock"));
}

TEST_F(HarmlessRecorder, AsksForNoBuildIdsWhereTheyWouldMislabelPerfsMappings) {
  REQUIRE_PROGRAM("perf");
  const std::string data = folder_ / "data";
  const std::string program = compile("workloads/calltree.c", {"-O2", "-g"});
  regprof_output({"record", "-o", data, program, "100"}, on_mock_machine({"MOCK_RELEASE=6.8.0"}));
  EXPECT_THAT(output_of({"perf", "evlist", "-v", "-i", data}), Not(HasSubstr("build_id: 1")));
  EXPECT_THAT(output_of({"perf", "buildid-list", "-i", data}), HasSubstr(program)) << "the file itself gives it";
  EXPECT_GE(whole_share(script_samples(data)), 0.95);
}

}  // namespace
}  // namespace regprof::test
