// Recording what is hard to capture, and leaving the target as it would be without us.

#include <fmt/format.h>
#include <mntent.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <utility>

#include "base/text/text.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

/// With rings of this size, no deep stack has to give way, however late the machine lets the recorder run.
constexpr const char* kRoomForAll = "64M";

class Captured : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && (by_bpf() || !users_may_profile())) GTEST_SKIP() << "needs root";
    if (by_bpf() && access("/sys/kernel/btf/vmlinux", F_OK) != 0) GTEST_SKIP() << "the kernel has no BTF";
  }

  static bool by_bpf() { return std::string_view(GetParam()) == "bpf"; }
  static std::string target() { return compile("tests/programs/capture_target.c", {"-O2", "-pthread"}); }

  /// `before` is what runs regprof.
  [[nodiscard]] Arguments recorder(const Arguments& arguments, Arguments before = {}) const {
    before.insert(before.end(), {regprof_path(), "record", "--capture", GetParam(), "-o", file_});
    before.insert(before.end(), arguments.begin(), arguments.end());
    return before;
  }

  [[nodiscard]] std::vector<ScriptSample> record(const Arguments& arguments) const {
    output_of(recorder(arguments));
    return script_samples(file_);
  }

  /// Those whose user stack has this function. There must be some.
  static std::vector<ScriptSample> within(std::string_view function, std::vector<ScriptSample> samples) {
    std::erase_if(samples, [&](const ScriptSample& sample) { return !sample.has_function(function); });
    EXPECT_GE(samples.size(), 10U) << "in " << function;
    return samples;
  }

  /// Whole under BPF. A dump cannot hold them, and must say so.
  static void expect_beyond_a_dump(const std::vector<ScriptSample>& samples, std::string_view outermost) {
    for (const ScriptSample& sample : samples) {
      EXPECT_EQ(sample.has_function(outermost), sample.stack_end == "root");
      EXPECT_TRUE(sample.stack_end == "truncated" || by_bpf()) << sample.stack_end;
    }
    EXPECT_GE(whole_share(samples), by_bpf() ? 0.99 : 0.0);
  }

  static std::set<std::uint32_t> threads_in(const std::vector<ScriptSample>& samples) {
    std::set<std::uint32_t> tids;
    for (const ScriptSample& sample : samples) tids.insert(sample.tid);
    return tids;
  }

  static std::uint32_t first_child(pid_t pid) {
    const std::string children = read_file(fmt::format("/proc/{0}/task/{0}/children", pid)).value();
    return static_cast<std::uint32_t>(std::stoul(children));
  }

  TempDir folder_;
  std::string file_ = folder_ / "capture.data";
};

TEST_P(Captured, DeepStackWorkloadIsWholeOrSaysThatItIsCut) {
  const std::string program = compile("workloads/deep_stack.c", {"-O2", "-fomit-frame-pointer"});
  expect_beyond_a_dump(within("leaf", record({"-m", kRoomForAll, "-F", "199", "--", program, "1500"})), "main");
}

TEST_P(Captured, AThreadsStackOfMoreThanAMebibyte) {
  const auto samples = record({"-m", kRoomForAll, "-F", "99", "--", target(), "deep-thread", "1100"});
  expect_beyond_a_dump(within("spin", samples), "deep_thread");
}

TEST_P(Captured, AFibersStack) {
  expect_beyond_a_dump(within("spin", record({"-m", kRoomForAll, "-F", "199", "--", target(), "fiber", "100"})),
                       "fiber_body");
}

TEST_P(Captured, AFrameWithPagesThatWereNeverTouched) {
  expect_beyond_a_dump(within("spin", record({"-F", "199", "--", target(), "hollow"})), "hollow_thread");
}

TEST_P(Captured, AHandlerOnAnAlternateStack) {
  expect_beyond_a_dump(within("spin", record({"-F", "199", "--", target(), "alternate"})), "main");
}

TEST_P(Captured, AForkStorm) {
  const auto samples = within("spin", record({"-e", "cpu-clock", "--", target(), "forks", "300"}));
  EXPECT_GE(threads_in(samples).size(), 150U);
  EXPECT_GE(whole_share(samples), 0.99);
}

TEST_P(Captured, NamesComeBackAfterLostMappingRecords) {
  Subprocess recording(recorder({"-m", "512K", "-F", "199", "--", target(), "flood", "5000"}));
  ASSERT_TRUE(recording.wait_for_output("flooded") && recording.wait_for_output("regprof: recording "));
  EXPECT_TRUE(wait_for_samples(file_, 100, [](const ScriptSample& sample) { return sample.has_function("spin"); }));
  kill(recording.pid(), SIGTERM);
  const RunResult result = recording.wait();
  ASSERT_EQ(result.status, 128 + SIGTERM) << result.err;
  EXPECT_NE(result.err.find(" lost"), std::string::npos) << result.err;
  EXPECT_GE(whole_share(within("spin", script_samples(file_))), 0.99);
}

TEST_P(Captured, AServerInItsOwnNamespacesWhoseBinaryIsDeleted) {
  REQUIRE_ROOT();
  // The program lives on a file system that only the server's mount namespace has.
  const std::string script = R"(mount -t tmpfs none "$0" && cp "$1" "$0/server" && exec "$0/server" server)";
  const TempDir mount_point;
  const Subprocess server({"unshare", "--mount", "--pid", "--fork", "sh", "-c", script, mount_point.path(), target()});
  ASSERT_TRUE(server.wait_for_output("ready"));
  const std::uint32_t pid = first_child(server.pid());
  ASSERT_EQ(unlink(fmt::format("/proc/{}/root{}/server", pid, mount_point.path()).c_str()), 0);

  const auto samples = record({"-p", std::to_string(pid), "--duration", "700ms"});
  EXPECT_GE(whole_share(samples), 0.99);
  EXPECT_EQ(threads_in(within("serve", samples)).size(), 2U);
  for (const ScriptSample& sample : samples) ASSERT_TRUE(sample.pid == pid && sample.comm == "server") << sample.comm;

  const std::uint32_t tid = within("serve", samples).at(0).tid;
  const auto alone = record({"-t", std::to_string(tid), "--", "sleep", "0.7"});
  EXPECT_EQ(threads_in(alone), std::set{tid});
  EXPECT_GE(whole_share(within("serve", alone)), 0.99);
}

TEST_P(Captured, ThousandsOfThreadsUnderTheUsualDescriptorLimit) {
  const Subprocess server({target(), "server", "2000"});
  ASSERT_TRUE(server.wait_for_output("ready"));
  const Arguments attach{"-p", std::to_string(server.pid()), "--duration", "500ms"};
  const RunResult refused = run(recorder(attach, {"prlimit", "--nofile=1024:1024"}));
  EXPECT_EQ(refused.status, 1);
  EXPECT_NE(refused.err.find("ulimit -Hn"), std::string::npos) << refused.err;

  if (sysconf(_SC_NPROCESSORS_ONLN) * 4100 > std::stol(output_of({"sh", "-c", "ulimit -Hn"}))) {
    GTEST_SKIP() << "the hard limit on descriptors is too low for this many CPUs";
  }
  output_of(recorder(attach, {"prlimit", "--nofile=1024:"}));
  EXPECT_EQ(threads_in(within("serve", script_samples(file_))).size(), 2U);
}

/// A cgroup of the test's own.
class TestCgroup {
 public:
  TestCgroup() {
    const std::unique_ptr<FILE, int (*)(FILE*)> mounts(setmntent("/proc/self/mounts", "re"), endmntent);
    std::string root;
    while (const mntent* mount = getmntent(mounts.get())) {
      const bool is_unified = std::string_view(mount->mnt_type) == "cgroup2";
      if (hasmntopt(mount, "perf_event") != nullptr || (is_unified && root.empty())) root = mount->mnt_dir;
    }
    if (!root.empty() && mkdir((root + "/" + name).c_str(), 0755) == 0) folder = root + "/" + name;
  }
  TestCgroup(const TestCgroup&) = delete;
  TestCgroup& operator=(const TestCgroup&) = delete;
  ~TestCgroup() { rmdir(folder.c_str()); }

  std::string name = fmt::format("regprof-test-{}", getpid());
  std::string folder;
};

TEST_P(Captured, ACgroupWithAMemberThatJoinsLater) {
  const TestCgroup cgroup;
  if (cgroup.folder.empty()) GTEST_SKIP() << "cannot make a cgroup";
  const Subprocess member({target(), "server"});
  const Subprocess latecomer({target(), "server"});
  const Subprocess outsider({target(), "server"});
  for (const Subprocess* server : {&member, &latecomer, &outsider}) ASSERT_TRUE(server->wait_for_output("ready"));
  const auto join = [&](const Subprocess& server) {
    return fmt::format("echo {} > {}/cgroup.procs", server.pid(), cgroup.folder);
  };
  output_of({"sh", "-c", join(member)});

  const std::string script = join(latecomer) + "; echo joined; exec sleep 1000";
  Subprocess recording(recorder({"-F", "499", "-G", cgroup.name, "--", "sh", "-c", script}));
  ASSERT_TRUE(recording.wait_for_output("joined") && recording.wait_for_output("regprof: recording "));
  for (const Subprocess* server : {&member, &latecomer}) {
    EXPECT_TRUE(wait_for_samples(file_, 50, [&](const ScriptSample& sample) {
      return std::cmp_equal(sample.pid, server->pid()) && sample.has_function("serve") && sample.stack_end == "root";
    }));
  }
  kill(recording.pid(), SIGTERM);
  EXPECT_EQ(recording.wait().status, 128 + SIGTERM);
  for (const ScriptSample& sample : script_samples(file_)) ASSERT_FALSE(std::cmp_equal(sample.pid, outsider.pid()));
}

TEST_P(Captured, CpuAndWaitingTimeAddUpToEachThreadsWallTime) {
  REQUIRE_ROOT();
  const std::string output = output_of(recorder({"--off-cpu", "--", target(), "naps", "30"}));
  const auto samples = script_samples(file_);
  ASSERT_EQ(lines_of(output).size(), 2U);
  for (std::string_view line : lines_of(output)) {
    const std::uint64_t tid = parse_unsigned(take_word(line)).value();
    const auto wall_ns = 1000 * static_cast<double>(parse_unsigned(take_word(line)).value());
    const auto stolen_ns = 1000 * static_cast<double>(parse_unsigned(line).value());
    double total_ns = 0;
    double napping_ns = 0;
    for (const ScriptSample& sample : samples) {
      if (sample.tid != tid || !sample.has_function("work_and_nap")) continue;
      total_ns += static_cast<double>(sample.period);
      if (sample.event == "off-cpu" && sample.has_function("nap")) napping_ns += static_cast<double>(sample.period);
    }
    // No timer fires while the CPU is taken away.
    if (stolen_ns > 0.15 * wall_ns) GTEST_SKIP() << "a hypervisor took the CPU away for too much of the run";
    EXPECT_GE(total_ns, 0.95 * (wall_ns - stolen_ns));
    EXPECT_LE(total_ns, 1.05 * wall_ns);
    EXPECT_GE(napping_ns, 30 * 19e6);
  }
}

TEST_P(Captured, BlockedWorkloadWaitsUnderTheRightCallers) {
  REQUIRE_ROOT();
  std::map<std::string, double> seconds;
  for (const ScriptSample& sample : record({"--off-cpu", "--", compile("workloads/blocked.c", {"-O2", "-pthread"})})) {
    for (const char* caller : {"sleep_locked", "wait_lock", "short_poll"}) {
      if (sample.event == "off-cpu" && sample.has_function(caller)) seconds[caller] += 1e-9 * double(sample.period);
    }
  }
  EXPECT_GE(seconds["sleep_locked"], 2.95);
  EXPECT_GE(seconds["wait_lock"], 1.5);
  EXPECT_GE(seconds["short_poll"], 0.95);
}

TEST_P(Captured, AThreadThatSleepsThroughTheRecordingWaitsInSlices) {
  REQUIRE_ROOT();
  const Subprocess server({target(), "server", "1"});
  ASSERT_TRUE(server.wait_for_output("ready"));
  std::vector<ScriptSample> slices = record({"--off-cpu", "-p", std::to_string(server.pid()), "--duration", "1.5s"});
  std::erase_if(slices, [&](const ScriptSample& sample) { return sample.tid != std::uint32_t(server.pid()); });
  ASSERT_GE(slices.size(), 2U);
  std::uint64_t waited_ns = 0;
  for (const ScriptSample& slice : slices) waited_ns += slice.period;
  EXPECT_GE(waited_ns, 1'450'000'000U);
  EXPECT_TRUE(slices.back().has_function("idle")) << slices.back().user_stack();
}

TEST_P(Captured, TheCommandSeesWhatItWouldWithoutUs) {
  const std::string script =
      "grep -E '^Sig(Ign|Blk)' /proc/self/status; cat /proc/self/limits -; ls /proc/self/fd; nice; env; exit 7";
  const RunOptions options{.input_file = folder_.write("input", "from standard input\n")};
  const Arguments before{"prlimit", "--nofile=500:", "env", "--ignore-signal=HUP,CHLD", "--block-signal=USR2"};
  Arguments alone = before;
  alone.insert(alone.end(), {"bash", "-c", script});
  const RunResult recorded = run(recorder({"--", "bash", "-c", script}, before), options);
  EXPECT_EQ(recorded.status, 7);
  EXPECT_EQ(recorded.out, run(alone, options).out);
  EXPECT_EQ(run(recorder({"--", "sh", "-c", "kill -USR1 $$"})).status, 128 + SIGUSR1);
}

TEST_P(Captured, ASignalFinishesTheFileAndReachesTheCommand) {
  for (const int signal : {SIGINT, SIGTERM}) {
    const std::string script = R"("$0" spin 100; echo ready; exec sleep 1000)";
    Subprocess recording(recorder({"--", "sh", "-c", script, target()}, {"env", "--default-signal"}));
    ASSERT_TRUE(recording.wait_for_output("ready"));
    kill(recording.pid(), signal);
    EXPECT_EQ(recording.wait().status, 128 + signal);
    within("spin", script_samples(file_));
  }
}

TEST_P(Captured, TheCommandRunsOnWhenTheRecorderIsKilled) {
  const Subprocess recording(
      recorder({"--", "sh", "-c", R"(kill -KILL $PPID; "$0" spin 100; echo survived)", target()}));
  EXPECT_TRUE(recording.wait_for_output("survived"));
}

TEST_P(Captured, ASeccompFilterIsNamedWithItsRemedy) {
  const RunResult result = run(recorder({"--", "touch", folder_ / "ran"}, {target(), "seccomp"}));
  EXPECT_EQ(result.status, 1);
  EXPECT_NE(result.err.find("--cap-add PERFMON"), std::string::npos) << result.err;
  EXPECT_NE(access((folder_ / "ran").c_str(), F_OK), 0);
}

TEST_P(Captured, TheCommandRunsAsTheNamedUser) {
  REQUIRE_ROOT();
  output_of({"cp", target(), folder_ / "target"});
  const std::string script = R"(id -un; id -G; echo $USER; exec "$0" spin 100)";
  EXPECT_EQ(output_of(recorder({"--user", "nobody", "--", "sh", "-c", script, folder_ / "target"})),
            "nobody\n" + output_of({"id", "-G", "nobody"}) + "nobody\n");
  EXPECT_GE(whole_share(within("spin", script_samples(file_))), 0.99);
}

INSTANTIATE_TEST_SUITE_P(, Captured, testing::Values("perf", "bpf"), [](const auto& kind) { return kind.param; });

TEST(CapturedWithoutPrivilege, WaitingTimeHasNoStacksAndSaysWhy) {
  if (trim(read_file("/proc/sys/kernel/perf_event_paranoid").value_or("")) != "2") GTEST_SKIP() << "needs paranoid 2";
  const TempDir folder;
  const RunResult result =
      run_regprof({"record", "--off-cpu", "-o", folder / "data", "--", "sleep", "0.5"}, {.unprivileged = true});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_NE(result.err.find("waiting time has no stacks"), std::string::npos) << result.err;
  EXPECT_NE(result.err.find("BPF needs root"), std::string::npos) << result.err;
  std::uint64_t waited_ns = 0;
  for (const ScriptSample& sample : script_samples(folder / "data")) {
    if (sample.event == "off-cpu" && sample.frames.empty()) waited_ns += sample.period;
  }
  EXPECT_GE(waited_ns, 490'000'000U);
}

TEST(CaptureFlags, WrongOnesAreUsageErrors) {
  const TempDir folder;
  const std::vector<Arguments> wrong{{},
                                     {"-F", "0", "true"},
                                     {"-F", "9", "-c", "9", "true"},
                                     {"-p", "abc"},
                                     {"-C", "60000", "true"},
                                     {"--call-graph", "guess", "true"},
                                     {"--user", "no such user", "true"}};
  for (Arguments arguments : wrong) {
    arguments.insert(arguments.begin(), "record");
    EXPECT_EQ(run_regprof(arguments, {.folder = folder.path()}).status, 2) << arguments.back();
  }
}

}  // namespace
}  // namespace regprof::test
