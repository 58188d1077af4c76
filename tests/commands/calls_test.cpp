#include <chrono>
#include <csignal>
#include <thread>

#include "commands/value_table.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

using CountsByValue = std::map<std::uint64_t, std::uint64_t>;

struct CallSetup {
  const char* name;
  bool is_32_bit;
  bool unprivileged;
};

/// Runs each test by uprobes and by hardware breakpoints, on 64-bit and on 32-bit programs.
class RecordedCalls : public testing::TestWithParam<CallSetup> {
 protected:
  void SetUp() override {
    if (!GetParam().unprivileged && geteuid() != 0) GTEST_SKIP() << "needs root";
    if (GetParam().unprivileged && !users_may_profile()) GTEST_SKIP() << "ordinary users may not use perf events";
#ifndef __x86_64__
    if (GetParam().is_32_bit) GTEST_SKIP() << "needs gcc -m32";
#endif
  }

  /// Returns a copy that any user can run.
  std::string build(const std::string& source, const std::string& name, Arguments flags = {}) {
    flags.insert(flags.end(), {"-O2", "-g", "-pthread"});
    if (GetParam().is_32_bit) flags.emplace_back("-m32");
    output_of({"install", compile(source, flags, source.ends_with(".c") ? "gcc" : "g++"), dir_ / name});
    return dir_ / name;
  }
  std::string scenes() { return build("tests/programs/call_scenes.c", "scenes"); }
  std::string plugin(const std::string& name) {
    return build("tests/programs/call_plugin.c", name, {"-shared", "-fPIC"});
  }

  RunResult record(Arguments arguments) {
    arguments.insert(arguments.begin(), {"record", "-o", data_});
    return run_regprof(arguments, as_user());
  }
  std::string record_well(const Arguments& arguments) {
    const RunResult result = record(arguments);
    EXPECT_EQ(result.status, 0) << result.err;
    return result.err;
  }
  Subprocess start_recording(Arguments arguments) {
    output_of({"install", regprof_path(), dir_ / "regprof"});
    arguments.insert(arguments.begin(), {dir_ / "regprof", "record", "-o", data_});
    return Subprocess(arguments, as_user());
  }
  ValueTable values(const std::string& expression, const std::string& function) {
    return values_of(data_, expression, {"--function", function});
  }
  /// An ordinary user's rings hold about a hundred whole dumps. With short ones no call waits for the recorder.
  static Arguments with_room_for_all(Arguments arguments) {
    if (GetParam().unprivileged) arguments.insert(arguments.begin(), {"--call-graph", "dwarf,2048"});
    return arguments;
  }
  static RunOptions as_user() { return {.unprivileged = GetParam().unprivileged}; }

  void expect_known_calls(std::uint64_t rounds) {
    const ValueTable sizes = values("arg1", "malloc");
    EXPECT_EQ(sizes.lost, 0U);
    EXPECT_EQ(sizes.from("small"), (CountsByValue{{24, 3 * rounds}}));
    EXPECT_EQ(sizes.from("large"), (CountsByValue{{70001, rounds}}));
    const ValueTable lengths = values("arg3", "memcpy");
    EXPECT_EQ(lengths.from("copy_short"), (CountsByValue{{17, 3 * rounds}}));
    EXPECT_EQ(lengths.from("copy_long"), (CountsByValue{{999, rounds}}));
  }

  TempDir dir_;
  std::string data_ = dir_ / "calls.data";
};

TEST_P(RecordedCalls, AreExactAcrossThreadsAndChildren) {
  // Root takes 20,000 calls at full speed. An ordinary user's small rings hold all of a much shorter run.
  const bool is_paced = GetParam().unprivileged;
  const std::string program = build("workloads/known_calls.c", "known_calls");
  const RunResult result = record(with_room_for_all(
      {"--call", "malloc", "--call", "memcpy", program, is_paced ? "10" : "500", "2", "2", is_paced ? "10000" : "0"}));
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, is_paced ? "50\n" : "2500\n");
  expect_known_calls(is_paced ? 50 : 2500);
}

TEST_P(RecordedCalls, AreExactInAStaticProgramThatAShellStarts) {
  const std::string program = build("workloads/known_calls.c", "known_calls", {"-static"});
  record_well(with_room_for_all(
      {"--call", "malloc", "--call", "memcpy", "--", "sh", "-c", "\"$0\" 4 1 0 2000; true", program}));
  expect_known_calls(8);
}

TEST_P(RecordedCalls, SamplesAndLossesAddUpUnderOverload) {
  const std::string program = build("workloads/known_calls.c", "known_calls");
  record_well({"-m", "16", "--call", "small", program, "500", "3", "2"});
  const ValueTable table = values("1", "small");
  EXPECT_EQ(table.samples + table.lost, 3U * 500 * 6);
}

TEST_P(RecordedCalls, KeepTheirCallersWhenStacksGiveWay) {
  // Nothing empties the ring while the recorder is stopped, so stacks are shortened, and then samples are lost.
  const std::string program = build("tests/programs/stalled_calls.c", "stalled_calls");
  record_well({"-m", "256", "--call", "work", program, "5000"});
  const ValueTable table = values("arg9", "work");
  EXPECT_GT(table.lost, 0U);
  EXPECT_EQ(table.from("burst"), (CountsByValue{{9, 5000 - table.lost}}));
}

TEST_P(RecordedCalls, AreFoundInLibrariesThatComeAndGo) {
  record_well(with_room_for_all(
      {"--call", "plugin_work", "--call", "plugin_pick", scenes(), "plugins", plugin("a.so"), plugin("b.so")}));
  for (const char* function : {"plugin_work", "plugin_pick"}) {
    EXPECT_EQ(values("arg1", function).from("use_plugins"), (CountsByValue{{1, 10}, {2, 10}, {3, 10}, {4, 10}}))
        << function;
  }
}

TEST_P(RecordedCalls, GoOnInALibraryThatIsDeleted) {
  const std::string library = plugin("a.so");
  // Only its owner may delete a file in a shared folder.
  if (GetParam().unprivileged && geteuid() == 0) output_of({"chown", "nobody", library});
  record_well({"--call", "plugin_work", scenes(), "deleted", library});
  // Not by caller: the file can be gone before an ordinary user's unwinder gets to it.
  const ValueTable table = values("arg1", "plugin_work");
  EXPECT_EQ(table.samples, 3U);
  for (const std::uint64_t value : {1U, 2U, 3U}) EXPECT_EQ(table.count(value), 1U) << value;
}

TEST_P(RecordedCalls, AreFoundByAThreadThatBlocksEverySignal) {
  record_well({"--call", "a.so:plugin_pick", scenes(), "blocked", plugin("a.so")});
  EXPECT_EQ(values("arg1", "plugin_pick").from("use_plugins"), (CountsByValue{{1, 10}}));
}

TEST_P(RecordedCalls, AreExactInARunningProcess) {
  if (GetParam().unprivileged && read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0\n") != "0\n") {
    GTEST_SKIP() << "Yama does not let an ordinary user trace a running process";
  }
  Subprocess target({scenes(), "attached", dir_ / "go"}, as_user());
  ASSERT_TRUE(target.wait_for_output("ready"));
  Subprocess recorder =
      start_recording(with_room_for_all({"--call", "work", "--call", "memcpy", "-p", std::to_string(target.pid())}));
  ASSERT_TRUE(recorder.wait_for_output("recording"));
  (void)dir_.write("go", "");
  EXPECT_EQ(recorder.wait().status, 0);
  EXPECT_EQ(target.wait().status, 0);
  EXPECT_EQ(values("arg1", "work").from("work_when_told"), (CountsByValue{{7, 60}}));
  EXPECT_EQ(values("arg3", "memcpy").from("copy"), (CountsByValue{{77, 60}}));
}

TEST_P(RecordedCalls, KeepArgumentsOnTheStackAndAnnounceAliases) {
  const std::string messages = record_well({"--call", "nine", "--call", "work", "--call", "memcpy", scenes(), "plain"});
  EXPECT_NE(messages.find("work_alias"), std::string::npos) << messages;
  EXPECT_EQ(values("arg1 + 10 * arg7 + 100 * arg8", "nine").count(871), 1U);
  EXPECT_EQ(values("arg9 == -9", "nine").count(1), 1U);
  EXPECT_EQ(values("arg3", "memcpy").from("copy"), (CountsByValue{{77, 5}}));
  std::vector<std::string> names;
  for (const auto& [value, text] : values_of(data_, "arg1", {"--function", "work", "--as", "symbol"}).texts)
    names.push_back(text);
  EXPECT_EQ(names,
            (std::vector<std::string>{"nine", GetParam().is_32_bit ? "counter_table+0x4" : "counter_table+0x8"}));
}

TEST_P(RecordedCalls, HaveTheirStacksInEachEventAtOneAddress) {
  record_well({"--call", "work", "--call", "work_alias", scenes(), "plain"});
  for (const char* function : {"work", "work_alias"})
    EXPECT_EQ(values("1", function).from("main"), (CountsByValue{{1, 2}})) << function;
}

TEST_P(RecordedCalls, LeaveSignalsAndTheExitStatusAlone) {
  const RunResult result = record({"--call", "plugin_pick", scenes(), "signals", plugin("a.so")});
  EXPECT_EQ(result.status, 42) << result.err;
}

TEST_P(RecordedCalls, GoOnAfterAnExecByAThreadThatIsNotTheFirst) {
  // The duration only ends a recording whose target stays stopped.
  record_well({"--duration", "30s", "--call", "work", scenes(), "thread-exec"});
  const ValueTable table = values("1", "work");
  EXPECT_EQ(table.from("exec_plain_scene"), (CountsByValue{{1, 1}}));
  EXPECT_EQ(table.from("main"), (CountsByValue{{1, 2}}));
}

#ifdef __x86_64__
TEST_P(RecordedCalls, BreakNoWaitWithOccasionalIgnoredSignals) { record_well({"--call", "work", scenes(), "waits"}); }

TEST_P(RecordedCalls, WarnWhereAHitIsNotAPlainCall) {
  const std::string messages =
      record_well({"--call", "count_down", "--call", "copy", "--call", "work", scenes(), "plain"});
  EXPECT_EQ(messages.find("count_down jumps back") != std::string::npos, !GetParam().is_32_bit) << messages;
  EXPECT_EQ(messages.find("copy is local") != std::string::npos, GetParam().is_32_bit) << messages;
  EXPECT_EQ(messages.find("warning: work"), std::string::npos) << messages;
}
#endif

TEST_P(RecordedCalls, LeaveTheTargetRunningWhenRegprofIsKilled) {
  const std::string script = R"("$@" > "$0/out"; echo "status $?" >> "$0/out")";
  Subprocess recorder = start_recording({"--call", "plugin_pick", "--", "sh", "-c", script, dir_.path(), scenes(),
                                         "endless", plugin("a.so"), plugin("b.so"), dir_ / "end"});
  const auto wait_for = [&](std::string_view word) {
    for (int tries = 0; tries < 6000 && read_file(dir_ / "out").value_or("").find(word) == std::string::npos; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  };
  wait_for("running");
  kill(recorder.pid(), SIGKILL);
  (void)dir_.write("end", "");
  wait_for("status");
  EXPECT_EQ(read_file(dir_ / "out"), "running\nsurvived\nstatus 0\n");
}

INSTANTIATE_TEST_SUITE_P(Calls, RecordedCalls,
                         testing::Values(CallSetup{"Root", false, false}, CallSetup{"Root32", true, false},
                                         CallSetup{"User", false, true}, CallSetup{"User32", true, true}),
                         [](const auto& setup) { return setup.param.name; });

class NamedCalls : public RecordedCalls {};

TEST_P(NamedCalls, DemangledNameTakesEveryOverloadOrOne) {
  const std::string one = "shop::Cart::add(long, char const*)";
  record_well({"--call", "shop::Cart::add", "--call", one, build("tests/programs/call_overloads.cpp", "overloads")});
  EXPECT_EQ(values("i32(arg2)", "shop::Cart::add").from("main"), (CountsByValue{{1, 1}, {2, 2}}));
  EXPECT_EQ(values("arg2", one).from("main"), (CountsByValue{{2, 2}}));
}

TEST_P(NamedCalls, ACallThroughAThunkOrADeleteCountsOnce) {
  // Unoptimized, one entry goes on to the other. Optimized, each can hold all the code.
  for (const char* level : {"-O0", "-Os", "-O2"}) {
    output_of({"install", compile("tests/programs/call_entries.cpp", {level}, "g++"), dir_ / "entries"});
    record_well({"--call", "Both::second", dir_ / "entries"});
    EXPECT_EQ(values("arg2", "Both::second").from("main"), (CountsByValue{{5, 1}, {6, 1}})) << level;
    record_well({"--call", "Plain::~Plain", dir_ / "entries"});
    EXPECT_EQ(values("1", "Plain::~Plain").samples, 1U) << level;
    // At -O2 the compiler inlines the recursion.
    if (std::string_view(level) == "-O2") continue;
    record_well({"--call", "Chain::~Chain", dir_ / "entries"});
    EXPECT_EQ(values("1", "Chain::~Chain").samples, 3U) << level;
  }
}

TEST_P(NamedCalls, ACompilersCopyGoesByTheNameOfItsOriginal) {
  record_well({"--call", "scaled", build("tests/programs/static_functions.c", "statics")});
  EXPECT_EQ(values("1", "scaled").from("main"), (CountsByValue{{1, 1}}));
}

TEST_P(NamedCalls, ANameThatIsNowhereCostsNoEarlierRecording) {
  const std::string program = build("workloads/known_calls.c", "known_calls");
  record_well({"--call", "small", program, "1"});
  // glibc keeps a `step` for old programs.
  for (const char* name : {"smal", "step"}) EXPECT_EQ(record({"--call", name, program, "1"}).status, 1) << name;
  EXPECT_EQ(values("1", "small").samples, 3U);
}

TEST_P(NamedCalls, EveryNthCallIsTaken) {
  // The count runs on each CPU apart, so the program stays on one.
  record_well({"-c", "10", "--call", "small", "taskset", "-c", std::to_string(sched_getcpu()),
               build("workloads/known_calls.c", "known_calls"), "100"});
  const ValueTable table = values("1", "small");
  EXPECT_EQ(table.samples, 30U);
  EXPECT_EQ(table.calls, 300U);
}

TEST_P(NamedCalls, UnknownFunctionGetsTheNearestNames) {
  const RunResult result = record({"--call", "copy_shrot", build("workloads/known_calls.c", "known_calls"), "1"});
  EXPECT_EQ(result.status, 1);
  EXPECT_NE(result.err.find("nearest names are: copy_short"), std::string::npos) << result.err;
}

TEST_P(NamedCalls, OnlyBreakpointsLimitTheNumberOfFunctions) {
  Arguments arguments;
  for (const char* name : {"malloc", "free", "calloc", "realloc", "printf", "puts", "fopen", "fclose", "qsort", "atoi",
                           "atol", "getenv", "rand", "srand", "usleep", "fork", "exit"}) {
    arguments.insert(arguments.end(), {"--call", name});
  }
  arguments.insert(arguments.end(), {build("workloads/known_calls.c", "known_calls"), "1"});
  const RunResult result = record(arguments);
  EXPECT_EQ(result.status, GetParam().unprivileged ? 1 : 0) << result.err;
  EXPECT_EQ(result.out, GetParam().unprivileged ? "" : "1\n");
  EXPECT_EQ(result.err.find("takes a hardware breakpoint") != std::string::npos, GetParam().unprivileged) << result.err;
}

TEST_P(NamedCalls, FourFunctionsFitInFourBreakpoints) {
  record_well(with_room_for_all({"--call", "malloc", "--call", "memcpy", "--call", "small", "--call", "large",
                                 build("workloads/known_calls.c", "known_calls"), "3", "1", "0", "2000"}));
  expect_known_calls(6);
  EXPECT_EQ(values("1", "large").samples, 6U);
}

INSTANTIATE_TEST_SUITE_P(Calls, NamedCalls,
                         testing::Values(CallSetup{"Root", false, false}, CallSetup{"User", false, true}),
                         [](const auto& setup) { return setup.param.name; });

/// The definitions of one recorder, read through a mount that only this command sees.
std::size_t probe_definitions_of(pid_t recorder) {
  const std::string listing =
      output_of({"unshare", "-m", "sh", "-c",
                 "cd /sys/kernel; mountpoint -q tracing || mount -t tracefs none tracing; cat tracing/uprobe_events"});
  std::size_t count = 0;
  const std::string mark = "_" + std::to_string(recorder) + "_";
  for (std::size_t at = listing.find(mark); at != std::string::npos; at = listing.find(mark, at + 1)) ++count;
  return count;
}

TEST(ProbeDefinitions, AreRemovedAtTheEndOrByTheNextRun) {
  REQUIRE_ROOT();
  const TempDir dir;
  const std::string program = compile("tests/programs/call_scenes.c", {"-O2", "-g", "-pthread"});
  for (const int signal : {SIGINT, SIGKILL}) {
    Subprocess target({program, "attached", dir / "never"});
    ASSERT_TRUE(target.wait_for_output("ready"));
    Subprocess recorder(
        {regprof_path(), "record", "-o", dir / "data", "--call", "work", "-p", std::to_string(target.pid())});
    const pid_t pid = recorder.pid();
    ASSERT_TRUE(recorder.wait_for_output("recording"));
    EXPECT_EQ(probe_definitions_of(pid), 1U);
    kill(pid, signal);
    recorder.wait();
    if (signal == SIGKILL) regprof_output({"record", "-o", dir / "next", "true"});
    EXPECT_EQ(probe_definitions_of(pid), 0U);
  }
}

}  // namespace
}  // namespace regprof::test
