#include <gmock/gmock.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <set>

#include "base/text/text.h"
#include "support/machine.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;

class Recorded : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  }

  /// A copy that any user can run.
  std::string calltree(const Arguments& more_flags = {}) {
    Arguments flags{"-O2", "-g", "-fomit-frame-pointer"};
    flags.insert(flags.end(), more_flags.begin(), more_flags.end());
    std::filesystem::copy_file(compile("workloads/calltree.c", flags), folder / "calltree");
    return folder / "calltree";
  }

  std::vector<ScriptSample> record(Arguments arguments, const RunOptions& options = {}) {
    arguments.insert(arguments.begin(), {"record", "-o", file});
    regprof_output(arguments, options);
    return script_samples(file);
  }

  static void expect_true_calltree(const std::vector<ScriptSample>& samples) {
    EXPECT_GE(whole_share(samples), 0.99);
    for (const ScriptSample& sample : samples)
      ASSERT_TRUE(is_true_calltree_stack(sample, "calltree")) << sample.user_stack();
    for (const char* function : {"middle", "cmp_cb", "on_usr1", "on_usr2", "vdso_branch", "syscall_branch"}) {
      const auto is_whole_through = [&](const ScriptSample& sample) {
        return sample.has_function(function) && sample.has_function("main");
      };
      EXPECT_TRUE(std::ranges::any_of(samples, is_whole_through)) << function;
    }
  }

  [[nodiscard]] std::size_t samples_by_perf(const std::string& recording) const {
    const std::string tids =
        output_of({"perf", "script", "-f", "-i", recording, "-F", "tid"}, {.folder = folder.path()});
    return lines_of(tids).size();
  }

  TempDir folder;
  std::string file = folder / "regprof.data";
};

class RecordedBy : public Recorded, public testing::WithParamInterface<const char*> {};

TEST_P(RecordedBy, GivesWholeAndTrueStacksUnderAShell) {
  const auto samples = record({"--capture", GetParam(), "sh", "-c", "\"$0\" 400; true", calltree()});
  expect_true_calltree(samples);
  EXPECT_LE(std::filesystem::file_size(file), 200 * samples.size());
  REQUIRE_PROGRAM("perf");
  EXPECT_EQ(samples_by_perf(file), samples.size());
}

#ifdef __x86_64__
TEST_P(RecordedBy, GivesAnI386ProgramItsOwnStacksAndRegisters) {
  const auto samples = record({"--capture", GetParam(), "--user-regs", calltree({"-m32"}), "400"});
  expect_true_calltree(samples);
  for (const ScriptSample& sample : samples) {
    if (!sample.has_function("main")) continue;
    ASSERT_EQ(sample.abi, "i386");
    ASSERT_TRUE(sample.user_regs->contains("sp") && !sample.user_regs->contains("r8"));
  }
}

TEST_P(RecordedBy, NamesCodeInsideASegment) {
  const std::string program = compile("workloads/ldt.c", {"-O2", "-m32", "-static", "-no-pie"});
  if (run({program}).status != 0) GTEST_SKIP() << "this kernel has no modify_ldt";
  std::map<std::string, int> stacks;
  for (const ScriptSample& sample : record({"--capture", GetParam(), "-e", "cpu-clock:u", "-F", "4000", program})) {
    ASSERT_TRUE(sample.has_note("segmented") || !sample.has_function("seg_spin"));
    if (sample.has_note("segmented")) ++stacks[sample.user_stack() + " " + sample.stack_end];
  }
  EXPECT_THAT(stacks, testing::Contains(testing::Key(testing::EndsWith("main;far_call;seg_entry;seg_spin root"))));
  EXPECT_THAT(stacks, testing::Contains(testing::Key("seg_spin truncated"))) << "the stack segment hides the callers";
}
#endif

INSTANTIATE_TEST_SUITE_P(Capture, RecordedBy, testing::Values("auto", "perf"),
                         [](const auto& test) { return test.param; });

TEST_F(Recorded, NeedsNoPrivilege) {
  if (!users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  expect_true_calltree(record({calltree(), "400"}, {.unprivileged = true}));
}

TEST_F(Recorded, IsPrivateAndKeepsThePreviousFile) {
  folder.write("regprof.data", "previous");
  EXPECT_EQ(run_regprof({"record", "sh", "-c", "exit 7"}, {.folder = folder.path()}).status, 7);
  EXPECT_EQ(read_file(file + ".old"), "previous");
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(file).permissions(), perms::owner_read | perms::owner_write);
}

TEST_F(Recorded, BadInputCostsNoExistingFile) {
  folder.write("regprof.data", "previous");
  const std::vector<std::tuple<Arguments, int, std::string>> attempts{
      {{"record", "no-such-program"}, 1, "no-such-program"},
      {{"record"}, 2, "command"},
      {{"record", "-e", "no-such-event", "true"}, 2, "no-such-event"},
      {{"record", "--keep", "2", "true"}, 2, "--rotate"},
      {{"record", "--rotate", "1s", "--keep", "0", "true"}, 2, "at least one"},
      {{"record", "-e", "cpu-clock/call-graph=no/", "true"}, 2, "--call-graph"},
      {{"record", "-o", "missing/file", "touch", "ran"}, 1, "missing/file"},
      {{"report"}, 1, "regprof.data"}};
  for (const auto& [arguments, status, cause] : attempts) {
    const RunResult result = run_regprof(arguments, {.folder = folder.path()});
    EXPECT_EQ(result.status, status) << result.err;
    EXPECT_THAT(result.err, HasSubstr(cause));
    EXPECT_THAT(result.err, testing::ContainsRegex("error: .*\n  [^ ]")) << "no remedy";
  }
  EXPECT_EQ(read_file(file), "previous");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST_F(Recorded, SaysNothingOnRequest) { EXPECT_EQ(run_regprof({"record", "-q", "-o", file, "true"}).err, ""); }

TEST_F(Recorded, AnInterruptEndsTheShellsLoop) {
  const std::string loop = R"(for round in 1 2; do "$0" record -o "$1" sh -c "echo round $round; exec sleep 30"; done)";
  Subprocess shell({"env", "--default-signal", "bash", "-c", loop, regprof_path(), file});
  ASSERT_TRUE(shell.wait_for_output("round 1"));
  kill(-shell.pid(), SIGINT);
  EXPECT_EQ(shell.wait().out, "round 1\n");
}

TEST_F(Recorded, TheStatusLineGivesWayOnceTheCommandWritesToTheTerminal) {
  REQUIRE_PROGRAM("script");
  const std::string program =
      folder.write("talk", R"(until [ -e go ]; do sleep 0.05; done; echo first; sleep 1; echo spoken; sleep 1.5)");
  Subprocess terminal({"script", "-qfc", regprof_path() + " record sh " + program, "/dev/null"},
                      {.folder = folder.path()});
  ASSERT_TRUE(terminal.wait_for_output("[regprof "));
  folder.write("go", "");
  const std::string screen = terminal.wait().out;
  ASSERT_THAT(screen, HasSubstr("spoken"));
  EXPECT_THAT(screen.substr(screen.find("spoken")), testing::Not(HasSubstr("[regprof ")));
}

TEST_F(Recorded, KeepsStackBytesOnlyOnRequest) {
  const std::string program = calltree();
  record({program, "100", "p"});
  EXPECT_THAT(output_of({"perf", "evlist", "-v", "-i", file}), testing::Not(HasSubstr("STACK_USER")));
  EXPECT_GE(whole_share(record({"--keep-stacks", program, "400", "p"})), 0.99);
  EXPECT_THAT(output_of({"perf", "evlist", "-v", "-i", file}), HasSubstr("STACK_USER"));
}

TEST_F(Recorded, SurvivesAKilledRecorder) {
  Subprocess recorder({regprof_path(), "record", "-o", file, calltree(), "60000", "p"});
  ASSERT_TRUE(recorder.wait_for_output("recording"));
  ASSERT_TRUE(wait_for_samples(file, 200, [](const ScriptSample& sample) { return sample.has_function("outer"); }));
  kill(-recorder.pid(), SIGKILL);
  recorder.wait();

  const auto samples = script_samples(file);
  ASSERT_GE(samples.size(), 200U);
  EXPECT_THAT(samples.back().user_stack(), HasSubstr("main;outer"));
  regprof_output({"export", "-i", file, "--format", "perf", "-o", folder / "whole.data"});
  REQUIRE_PROGRAM("perf");
  EXPECT_EQ(samples_by_perf(folder / "whole.data"), samples.size());
}

TEST_F(Recorded, AFullDiskLeavesWhatWasWrittenReadable) {
  REQUIRE_ROOT();
  REQUIRE_NAMESPACES();
  const std::string script = R"(mkdir small && mount -t tmpfs -o size=32k none small || exit
    "$0" record -o small/data -F 4000 --user-regs "$1" 60000 q >/dev/null & recorder=$!
    wait $recorder; echo "status $?"; cp small/data regprof.data)";
  Subprocess shell({"unshare", "--mount", "sh", "-c", script + "; echo copied; sleep 60", regprof_path(), calltree()},
                   {.folder = folder.path()});
  ASSERT_TRUE(shell.wait_for_output("copied"));
  kill(-shell.pid(), SIGKILL);
  const RunResult result = shell.wait();
  EXPECT_THAT(result.out, HasSubstr("status 1\n"));
  EXPECT_THAT(result.err, HasSubstr("No space left"));
  const auto samples = script_samples(file);
  ASSERT_GE(samples.size(), 100U);
  EXPECT_THAT(samples.back().user_stack(), HasSubstr("main;outer"));
}

TEST_F(Recorded, EachRotatedFileStandsAloneAndNoSampleFallsBetween) {
  const std::string hostile_name = folder / "a $(touch ran) b";
  std::filesystem::create_directory(folder / "saved");
  const RunResult result = run_regprof({"record", "-o", hostile_name, "--rotate", "400ms", "--keep", "2", "--on-rotate",
                                        "cp -t saved;", calltree(), "3000", "p"},
                                       {.folder = folder.path()});
  ASSERT_EQ(result.status, 0) << result.err;
  std::size_t files = 0;
  std::size_t total = 0;
  const std::set<std::filesystem::path> saved(std::filesystem::directory_iterator(folder / "saved"), {});
  for (const std::filesystem::path& path : saved) {
    const auto samples = script_samples(path);
    const auto is_named = [](const ScriptSample& sample) {
      return sample.comm == "calltree" && sample.has_function("main");
    };
    // The first file begins with the exec and the loader.
    const auto start = files == 0 ? std::ranges::find_if(samples, is_named) : samples.begin();
    EXPECT_LE(start - samples.begin(), 60);
    EXPECT_GE(std::ranges::count_if(samples, is_named) + 10, samples.end() - start) << path;
    total += samples.size();
    ++files;
  }
  EXPECT_GE(files, 3U);
  std::string summary = result.err;
  std::erase(summary, ',');
  EXPECT_THAT(summary, HasSubstr(": " + std::to_string(total) + " samples"));
  const auto is_kept = [&](const auto& entry) { return entry.path().string().starts_with(hostile_name); };
  EXPECT_EQ(std::ranges::count_if(std::filesystem::directory_iterator(folder.path()), is_kept), 2);
  EXPECT_FALSE(std::filesystem::exists(folder / "ran"));
}

}  // namespace
}  // namespace regprof::test
