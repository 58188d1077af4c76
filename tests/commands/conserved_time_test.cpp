// The time that a target used is in its profile, or the profile says that it is missing. The truth is the kernel's own
// accounting, as the target reads it.

#include <sched.h>

#include <cmath>
#include <csignal>
#include <random>

#include "base/text/text.h"
#include "commands/audited.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;

class ConservedTime : public Audited {
 protected:
  /// Records a script, and returns the milliseconds that the shell says it and its children have used.
  double record_script(const std::string& script, bool unprivileged = false, Arguments options = {}) const {
    options.insert(options.end(), {"bash", "-c", script + " >/dev/null; LC_ALL=C; times"});
    std::istringstream times(record(options, unprivileged));
    double used_ms = 0;
    for (std::string word; times >> word;) used_ms += 1000 * std::stod(word.substr(word.find('m') + 1));
    return used_ms;
  }

  double account_ms(const char* field) const { return audit()["cpu_time"][field].get<double>() / 1e6; }

  static constexpr const char* kShellLoop = "for i in $(seq 1000); do /bin/true; done";
};

TEST_F(ConservedTime, RootsProfileHoldsTheTimeOfShortTasks) {
  REQUIRE_CGROUPS();
  // A thread hands its time to its process before it has finished exiting, so the shell misses 10 to 40 us of each.
  const double thread_exits_ms = 500 * 0.025;
  for (const auto& [script, missed_ms] :
       {std::pair{std::string(kShellLoop), 0.0}, {shares() + " threads=500", thread_exits_ms}}) {
    const double used_ms = record_script(script) + missed_ms;
    EXPECT_NEAR(account_ms("user_ns") + account_ms("system_ns"), used_ms, 0.02 * used_ms + 10) << script;
    EXPECT_NEAR(totals()[""], used_ms, 0.1 * used_ms) << script;
  }
}

TEST_F(ConservedTime, AUsersProfileAndItsShortfallAddUpToIt) {
  if (!users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  const double used_ms = record_script(kShellLoop, true);
  EXPECT_NEAR(totals()[""] + account_ms("unsampled_ns"), used_ms, 0.02 * used_ms + 10);
  EXPECT_EQ(audit()["verdict"], "poor");
  EXPECT_THAT(regprof_output({"report", "-i", data_}), HasSubstr("of it unsampled"));

  Milliseconds drawn = totals({"--unsampled"});
  EXPECT_NEAR(drawn[""], used_ms, 0.02 * used_ms + 10);
  EXPECT_NEAR(drawn["[unsampled]"], account_ms("unsampled_ns"), 0.01);
  for (const char* format : {"folded", "svg", "speedscope", "firefox"}) {
    EXPECT_THAT(regprof_output({"export", "-i", data_, "--unsampled", "--format", format}), HasSubstr("[unsampled]"));
  }
  EXPECT_EQ(run_regprof({"report", "-i", data_, "--unsampled", "--comm", "true"}).status, 2);
}

TEST_F(ConservedTime, ChildrenThatNobodyWaitsForAreAccounted) {
  const Milliseconds truth = truth_in(record(
      {"--no-cgroup", "sh", "-c", "for i in $(seq 40); do (\"$0\" plain=30 &); sleep 0.02; done | cat", shares()}));
  EXPECT_GE(account_ms("user_ns") + account_ms("system_ns"), 0.9 * truth.at("in_plain_code"));
}

TEST_F(ConservedTime, AnAttachedShellDoesNotInheritTheTimeOfAnEarlierChild) {
  const Subprocess shell({"sh", "-c", "\"$0\" plain=600 & echo started; wait; : >done; sleep 60", shares()},
                         {.folder = folder_.path()});
  ASSERT_TRUE(shell.wait_for_output("started"));
  record({"-p", std::to_string(shell.pid()), "sh", "-c", "until [ -e done ]; do sleep 0.05; done"});
  EXPECT_LT(account_ms("unsampled_ns"), 100);
}

TEST_F(ConservedTime, AnAttachedShellsLaterChildrenDivideIntoUserAndSystemTimeAsTheyRan) {
  constexpr const char* kScript =
      "(until [ -e go ]; do sleep 0.1; done) & echo started; wait; for i in $(seq 60); do \"$0\" $1; done; : >done; "
      "sleep 60";
  for (const auto& [work, field] : {std::pair{"plain=10", "user_ns"}, {"kernel=10", "system_ns"}}) {
    const Subprocess shell({"sh", "-c", kScript, shares(), work}, {.folder = folder_.path()});
    ASSERT_TRUE(shell.wait_for_output("started"));
    record(
        {"-p", std::to_string(shell.pid()), "sh", "-c", ": >go; until [ -e done ]; do sleep 0.05; done; rm go done"});
    EXPECT_GT(account_ms(field), 0.6 * (account_ms("user_ns") + account_ms("system_ns"))) << work;
  }
}

TEST_F(ConservedTime, EachRotatedFileHasItsOwnAccountAndAKilledRecorderLeavesOne) {
  const double used_ms = record_script(shares() + " plain=900", false, {"--rotate", "250ms"});
  Arguments report{"report", "--json"};
  for (const auto& file : std::filesystem::directory_iterator(folder_.path())) {
    if (file.path().string().starts_with(data_)) report.insert(report.end(), {"-i", file.path()});
  }
  EXPECT_GE(report.size(), 8U);
  const nlohmann::json time = nlohmann::json::parse(regprof_output(report))["cpu_time"];
  EXPECT_NEAR((time["user_ns"].get<double>() + time["system_ns"].get<double>()) / 1e6, used_ms, 0.05 * used_ms);
  EXPECT_LT(time["unsampled_ns"].get<double>() / 1e6, 0.1 * used_ms);

  const Subprocess recorder({regprof_path(), "record", "-o", data_, shares(), "plain=60000"});
  ASSERT_TRUE(recorder.wait_for_output("regprof: recording"));
  ASSERT_TRUE(wait_for_samples(data_, 600, [](const ScriptSample&) { return true; }));
  kill(-recorder.pid(), SIGKILL);
  EXPECT_GT(account_ms("user_ns"), 100);
}

TEST_F(ConservedTime, AFilteredCopyKeepsTheAccountButDoesNotDrawIt) {
  record({shares(), "plain=100", "kernel=100"});
  const std::string original = folder_ / "original.data";
  const nlohmann::json account = audit()["cpu_time"];
  std::filesystem::rename(data_, original);
  regprof_output({"export", "-i", original, "--format", "perf", "-o", data_});
  EXPECT_EQ(audit()["cpu_time"], account);
  regprof_output({"export", "-i", original, "--format", "perf", "-o", data_, "--function", "in_plain_code"});
  EXPECT_EQ(audit()["cpu_time"], account);
  EXPECT_THAT(run_regprof({"report", "-i", data_, "--unsampled"}).err, HasSubstr("has no [unsampled]"));
}

TEST_F(ConservedTime, OnlyEventsThatTellTimeAreHeldAgainstIt) {
  regprof_output({"record", "-o", data_, "-e", "page-faults", shares(), "plain=100"});
  EXPECT_GT(account_ms("user_ns") + account_ms("system_ns"), 99);
  EXPECT_TRUE(audit()["cpu_time"]["sampled_ns"].is_null());
  regprof_output(
      {"record", "-o", data_, "-e", "cpu-clock:u", "-e", "cpu-clock:k", shares(), "plain=200", "kernel=200"});
  EXPECT_LT(account_ms("unsampled_ns"), 40);
}

TEST_F(ConservedTime, AUsersGateFailsASlowdownInTheKernelThatNoSampleShows) {
  REQUIRE_USERS_WITHOUT_KERNEL_SAMPLES();
  record({shares(), "plain=300"}, true);
  std::filesystem::rename(data_, folder_ / "old.data");
  record({shares(), "plain=300", "kernel=300"}, true);
  const RunResult gate = run_regprof({"diff", folder_ / "old.data", data_, "--fail-above", "5"});
  EXPECT_EQ(gate.status, 1);
  EXPECT_THAT(gate.out, HasSubstr("[unsampled]"));

  // The kernel does not sum a task's time on some of the CPUs.
  record({"-C", "0", "taskset", "-c", "0", shares(), "plain=200", "kernel=100"}, true);
  EXPECT_THAT(advice("unsampled"), HasSubstr("An unknown part"));
}

TEST_F(ConservedTime, ADeepStackIsSampledLessOftenAndKeepsItsShare) {
  REQUIRE_BPF();
  const Milliseconds truth = truth_in(record({"-m", "128M", shares(), "deep=800", "plain=200"}));
  const double cost_ms = account_ms("sampling_ns");
  EXPECT_GT(cost_ms, 0);
  EXPECT_NEAR(totals()["under_deep_stack"] + cost_ms, truth.at("under_deep_stack"), 80);

  std::vector<ScriptSample> deep = script_samples(data_);
  std::erase_if(deep, [](const ScriptSample& sample) { return !sample.has_function("under_deep_stack"); });
  EXPECT_LT(deep.size(), 600U);
  EXPECT_EQ(whole_share(deep), 1);
  const std::string folded = regprof_output({"export", "-i", data_, "--format", "folded"});
  double deep_count = 0;
  for (const std::string_view line : lines_of(folded)) {
    if (line.find(";under_deep_stack") != std::string_view::npos)
      deep_count += std::stod(std::string(line.substr(line.rfind(' '))));
  }
  EXPECT_NEAR(deep_count, totals()["under_deep_stack"], 20);
}

TEST_F(ConservedTime, ThreadsThatTakeTurnsHaveNoMoreTimeThanTheyLived) {
  record({"--off-cpu", "taskset", "-c", std::to_string(sched_getcpu()), shares(), "switches=200"});
  const nlohmann::json report = json_of({"report", "--wall", "--by", "thread"});
  for (const auto& thread : report["events"][0]["entries"]) {
    EXPECT_LE(thread["self_weight"].get<double>(), report["duration_ns"].get<double>() + 3e6);
  }
  EXPECT_THAT(advice("slowdown"), HasSubstr("without `--off-cpu`"));
  EXPECT_NE(audit()["verdict"], "good");
  record({shares(), "switches=200"});
  EXPECT_EQ(advice("slowdown"), "");
}

TEST_F(ConservedTime, AMixOfKnownSharesIsRightOrIsNotCalledGood) {
  const std::vector<std::string> kinds{"plain=", "threads=", "kernel=", "deep=", "bpf="};
  const std::vector<Arguments> ways{{}, {"--no-cgroup"}, {"--capture", "perf"}};
  std::mt19937 random(7);
  std::map<bool, int> runs_by_goodness;
  for (std::size_t round = 0; round < 12; ++round) {
    const bool unprivileged = round % 4 == 3;
    if (unprivileged && !users_may_profile()) continue;
    Arguments command = ways[round % 4 % ways.size()];
    command.insert(command.end(), {shares(), "plain=200"});
    for (int part = 0; part < 2; ++part)
      command.push_back(kinds[random() % kinds.size()] + std::to_string(100 + random() % 300));
    const Milliseconds truth = truth_in(record(command, unprivileged));
    const bool is_good = audit()["verdict"] == "good";
    ++runs_by_goodness[is_good];
    if (!is_good) continue;
    Milliseconds found = totals();
    for (const auto& [function, ms] : truth) {
      // A good profile may lack 5% of all, and deep stacks cost 3% and come in steps of some milliseconds.
      EXPECT_NEAR(found[function], ms, 0.05 * found[""] + 4 * std::sqrt(ms))
          << function << " in " << join(command, " ");
    }
  }
  EXPECT_GT(runs_by_goodness[true], 0);
  EXPECT_GT(runs_by_goodness[false], 0);
}

TEST(FoldedCycles, HaveTheSharesOfPerfsPeriods) {
  REQUIRE_TEST_DATA();
  REQUIRE_PROGRAM("perf");
  const std::string file = data_path("corpus/quipper/perf.data.callgraph-3.4");
  double by_perf = 0;
  std::istringstream periods(output_of({"perf", "script", "-f", "-i", file, "-G", "-F", "period"}));
  for (double period = 0; periods >> period;) by_perf += period;
  const RunResult folded = run_regprof({"export", "-i", file, "--format", "folded"});
  double ours = 0;
  for (const std::string_view line : lines_of(folded.out)) ours += std::stod(std::string(line.substr(line.rfind(' '))));
  EXPECT_EQ(ours, by_perf);
  EXPECT_THAT(folded.err, HasSubstr("the numbers are cycles"));
}

}  // namespace
}  // namespace regprof::test
