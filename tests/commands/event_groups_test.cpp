// Groups of events, hybrid CPUs and small rings, with software events in place of the hardware's.

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <sched.h>

#include <filesystem>
#include <set>

#include "base/text/text.h"
#include "support/doctor_report.h"
#include "support/machine.h"
#include "support/mock_machine.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;

/// Of known_counts.c with five rounds.
constexpr double kKnownFaults = 3 * 5 * 2000;

class RecordedEvents : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  }

  static std::string known_counts() { return compile("tests/programs/known_counts.c", {"-O2", "-g", "-pthread"}); }

  RunResult record(Arguments arguments, const RunOptions& options = {}) {
    arguments.insert(arguments.begin(), {"record", "-o", data_});
    return run_regprof(std::move(arguments), options);
  }

  /// By perf's reading: the sum of the periods of each event in each thread.
  static std::map<std::string, std::map<std::string, double>> periods_by_perf(const std::string& recording) {
    std::map<std::string, std::map<std::string, double>> periods;
    const std::string script = output_of({"perf", "script", "-f", "-G", "-i", recording, "-F", "tid,period,event"});
    for (std::string_view line : lines_of(script)) {
      const std::string tid(take_word(line));
      const double period = std::stod(std::string(take_word(line)));
      periods[std::string(line.substr(0, line.find(':')))][tid] += period;
    }
    return periods;
  }

  static std::size_t total_of(const std::string& folded) {
    std::size_t total = 0;
    for (const std::string_view line : lines_of(folded)) total += std::stoul(std::string(line.substr(line.rfind(' '))));
    return total;
  }

  /// Only a sample reads a counter, so what a thread counts on a CPU after its last sample there is never seen.
  static std::string one_cpu() { return std::to_string(sched_getcpu()); }

  static double sum_of(const std::map<std::string, double>& by_thread) {
    double sum = 0;
    for (const auto& [tid, period] : by_thread) sum += period;
    return sum;
  }

  [[nodiscard]] std::set<std::string> sampled_events() const {
    std::set<std::string> events;
    for (const ScriptSample& sample : script_samples(data_))
      events.insert(sample.event.substr(0, sample.event.find(':')));
    return events;
  }

  TempDir folder_;
  std::string data_ = folder_ / "data";
};

TEST_F(RecordedEvents, EachMemberOfAGroupIsSampledAndPerfSeesTheGroup) {
  REQUIRE_PROGRAM("perf");
  ASSERT_EQ(record({"-e", "{cpu-clock,page-faults/period=100/}:u", known_counts(), "5"}).status, 0);
  EXPECT_THAT(output_of({"perf", "evlist", "-g", "-i", data_}), HasSubstr("{cpu-clock:u,page-faults/period=100/u}"));
  const auto periods = periods_by_perf(data_);
  EXPECT_NEAR(sum_of(periods.at("page-faults/period=100/u")), kKnownFaults, 1000);
  EXPECT_EQ(periods.at("cpu-clock").size(), 3U);
}

TEST_F(RecordedEvents, SamplesThatReadTheirGroupCountEveryThreadOnAnyKernel) {
  REQUIRE_PROGRAM("perf");
  for (const RunOptions& kernel : {RunOptions{}, on_mock_machine({"MOCK_NO_INHERITED_READS=1"})}) {
    SCOPED_TRACE(kernel.environment.empty() ? "this kernel" : "before Linux 6.12");
    const RunResult result = record({"-e", "{cpu-clock,page-faults}:S", known_counts(), "5", one_cpu()}, kernel);
    ASSERT_EQ(result.status, 0) << result.err;
    const auto periods = periods_by_perf(data_);
    ASSERT_EQ(periods.at("page-faults").size(), 3U);
    for (const auto& [tid, faults] : periods.at("page-faults")) EXPECT_NEAR(faults, kKnownFaults / 3, 300);
    EXPECT_GE(sum_of(periods.at("cpu-clock")), 3 * 5 * 19e6);

    // The first sample after `faulting` has its last faults. Without samples of the kernel, that is most of them.
    if (geteuid() != 0) continue;
    const auto report =
        nlohmann::json::parse(regprof_output({"report", "-i", data_, "--json", "--function", "faulting"}));
    EXPECT_GE(report["events"][0]["members"][0]["weight"].get<double>(), 0.6 * kKnownFaults);
  }
}

TEST_F(RecordedEvents, AFilteredCopyHasOnlyTheCountsOfItsSamples) {
  REQUIRE_PROGRAM("perf");
  ASSERT_EQ(record({"-e", "{cpu-clock,page-faults}:S", known_counts(), "5", one_cpu()}).status, 0);
  const auto faults_in = [](const std::string& path, const std::vector<std::string>& filter) {
    std::vector<std::string> arguments{"report", "-i", path, "--json"};
    arguments.insert(arguments.end(), filter.begin(), filter.end());
    return nlohmann::json::parse(regprof_output(arguments))["events"][0]["members"][0]["weight"].get<double>();
  };
  const std::string copy = folder_ / "copy.data";
  const std::vector<std::string> filter{"--function", "spinning"};
  regprof_output({"export", "-i", data_, "--format", "perf", "-o", copy, filter[0], filter[1]});
  EXPECT_EQ(sum_of(periods_by_perf(copy)["page-faults"]), faults_in(data_, filter));
  EXPECT_LT(faults_in(copy, {}), faults_in(data_, {}));

  // A filter that cannot be answered costs no older file.
  EXPECT_EQ(run_regprof({"export", "-i", data_, "--format", "perf", "-o", copy, "--label", "servce=api"}).status, 2);
  EXPECT_EQ(faults_in(copy, {}), faults_in(data_, filter));
}

TEST_F(RecordedEvents, AMemberThatIsOnlyReadCanBeChosen) {
  ASSERT_EQ(record({"-e", "{cpu-clock,page-faults}:S", known_counts(), "5", one_cpu()}).status, 0);
  const std::string folded = regprof_output({"export", "-i", data_, "--format", "folded", "-e", "page-faults"});
  EXPECT_NEAR(static_cast<double>(total_of(folded)), kKnownFaults, 500);
  // A script keeps a group together, so the member is among each sample's counters.
  EXPECT_THAT(regprof_output({"script", "-i", data_, "--format", "jsonl", "-e", "page-faults"}),
              HasSubstr("\"page-faults\""));
}

TEST_F(RecordedEvents, EachRotatedFileHasOnlyItsOwnCounts) {
  REQUIRE_PROGRAM("perf");
  ASSERT_EQ(record({"--rotate", "100ms", "-e", "{cpu-clock,page-faults}:S", known_counts(), "5", one_cpu()}).status, 0);
  double faults = 0;
  int files = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder_.path())) {
    const double in_file = sum_of(periods_by_perf(file.path())["page-faults"]);
    faults += in_file;
    files += in_file > 0 ? 1 : 0;
  }
  EXPECT_GE(files, 3);
  EXPECT_NEAR(faults, kKnownFaults, 500);
}

TEST_F(RecordedEvents, AGroupThatDoesNotFitIsTakenApartUnlessItsCountersAreRead) {
  const RunOptions small_pmu = on_mock_machine({"MOCK_NO_GROUPS=1"});
  const RunResult refused = record({"-e", "{cpu-clock,page-faults}:S", "true"}, small_pmu);
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("add the modifier W"));
  for (const char* group : {"{cpu-clock,page-faults}:SW", "{cpu-clock,page-faults}"}) {
    EXPECT_THAT(record({"-e", group, known_counts(), "1"}, small_pmu).err, HasSubstr("each is sampled by itself"));
    EXPECT_THAT(sampled_events(), testing::ElementsAre("cpu-clock", "page-faults"));
  }
}

TEST_F(RecordedEvents, RecordsThatAreDatedFarInTheFutureStillArrive) {
  const RunResult result =
      record({"-e", "page-faults:u", "-c", "100", known_counts(), "5"}, on_mock_machine({"MOCK_SLOW_CLOCK=1"}));
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_NEAR(static_cast<double>(script_samples(data_).size()), kKnownFaults / 100, 10);
}

TEST_F(RecordedEvents, ASmallRingGetsShorterDumpsAsTheRateRises) {
  const auto notices = [&](Arguments arguments) {
    arguments.insert(arguments.end(), {"--capture", "perf", "-e", "cpu-clock", "-m", "512K", "true"});
    return record(arguments).err;
  };
  EXPECT_THAT(notices({"-F", "999"}), HasSubstr("dumps of 64.0 KiB"));
  EXPECT_THAT(notices({"-F", "2000"}), HasSubstr("dumps of 32.0 KiB"));
  EXPECT_THAT(notices({"-F", "9000"}), HasSubstr("dumps of 16.0 KiB"));
  EXPECT_THAT(notices({"-F", "9000", "--call-graph", "dwarf,48K"}), HasSubstr("dumps of 48.0 KiB"));
}

TEST_F(RecordedEvents, AnOrdinaryUserCanRunTwoRecordersUnderALockLimitOf64KiB) {
  REQUIRE_ROOT();
  if (!users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  std::filesystem::copy_file(known_counts(), folder_ / "known_counts");
  std::filesystem::copy_file(regprof_path(), folder_ / "regprof");
  // Any other recorder of the same user would take from the allowance.
  const std::string user = std::to_string(1'000'000 + getpid());
  const RunResult result = run({"setpriv", "--reuid", user, "--regid", user, "--clear-groups", "sh", "-c",
                                "ulimit -l 64 && ./regprof record -o data ./regprof record -o inner ./known_counts 2"},
                               {.folder = folder_.path()});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.err, testing::ContainsRegex("rings of only (256|512)"));
  std::vector<ScriptSample> samples = script_samples(data_);
  std::erase_if(samples, [](const ScriptSample& sample) { return !sample.has_function("spinning"); });
  ASSERT_GE(samples.size(), 20U);
  EXPECT_GE(whole_share(samples), 0.95);
}

class HybridCpu : public RecordedEvents {
 protected:
  void SetUp() override {
    RecordedEvents::SetUp();
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    if (!CPU_ISSET(0, &allowed) || !CPU_ISSET(1, &allowed)) GTEST_SKIP() << "needs CPUs 0 and 1";
    for (const std::string pmu : {"cpu_core", "cpu_atom"}) {
      const bool is_big = pmu == "cpu_core";
      pmus_.write(pmu + "/type", is_big ? "4\n" : "10\n");
      pmus_.write(pmu + "/cpus", is_big ? "0\n" : "1-4095\n");
      pmus_.write(pmu + "/format/event", "config:0-7\n");
      pmus_.write(pmu + "/format/umask", "config:8-15\n");
      pmus_.write(pmu + "/events/mem-loads", is_big ? "event=0xcd,umask=0x1\n" : "event=0xd0,umask=0x5\n");
    }
    pmus_.write("cpu_core/events/mem-loads-aux", "event=0x03,umask=0x82\n");
  }

  [[nodiscard]] RunOptions machine(const std::string& more = "UNUSED=") const {
    return on_mock_machine({"MOCK_PMUS=" + pmus_.path(), more});
  }

  /// Runs on one kind of core and then on the other.
  static Arguments on_both_kinds(Arguments arguments) {
    arguments.insert(arguments.end(), {"sh", "-c", R"("$0" 2 0 & "$0" 3 1; wait)", known_counts()});
    return arguments;
  }

  TempDir pmus_;
};

TEST_F(HybridCpu, EachKindOfCoreIsSampledWhetherOrNotAnEventCanNameItsPmu) {
  for (const RunOptions& kernel : {machine(), machine("MOCK_NO_PMU_IN_CONFIG=1")}) {
    const RunResult result = record(on_both_kinds({"-e", "cycles:u"}), kernel);
    ASSERT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(sampled_events(), testing::ElementsAre("cpu_atom/cycles/u", "cpu_core/cycles/u"));
    EXPECT_EQ(run_doctor(kernel)["cycles"].status, "ok");
  }
}

TEST_F(HybridCpu, AFlameGraphAndTopHaveTheWorkOfBothKinds) {
  ASSERT_EQ(record(on_both_kinds({"-e", "cycles:u"}), machine()).status, 0);
  ASSERT_EQ(sampled_events().size(), 2U);
  EXPECT_EQ(total_of(regprof_output({"export", "-i", data_, "--format", "folded"})), script_samples(data_).size());

  const std::string top = regprof_output(on_both_kinds({"top", "-e", "cycles:u", "--"}), machine());
  EXPECT_THAT(top, HasSubstr("\ncycles:u: "));
  EXPECT_THAT(top, testing::Not(HasSubstr("/cycles/u: "))) << "a section for one kind";
}

TEST_F(HybridCpu, ARecordingOfOneKindOfCoreMergesWithOneOfBoth) {
  ASSERT_EQ(record(on_both_kinds({"-e", "cycles:u", "-C", "0"}), machine()).status, 0);
  const std::string one_kind = folder_ / "one-kind.data";
  std::filesystem::rename(data_, one_kind);
  ASSERT_EQ(record(on_both_kinds({"-e", "cycles:u"}), machine()).status, 0);
  const std::string folded = regprof_output({"export", "-i", one_kind, "-i", data_, "--format", "folded"});
  EXPECT_EQ(total_of(folded), script_samples(one_kind).size() + script_samples(data_).size());
}

TEST_F(HybridCpu, EitherKindOfCoreCanBeChosen) {
  for (const auto& [cpu, event] : {std::pair("0", "cpu_core/cycles/u"), std::pair("1", "cpu_atom/cycles/u")}) {
    const RunResult result = record(on_both_kinds({"-e", "cycles:u", "-C", cpu}), machine());
    ASSERT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(sampled_events(), testing::ElementsAre(event));
  }
  const RunResult refused = record({"-e", "cpu_atom/cycles/", "-C", "0", "true"}, machine());
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("cpu_atom/cpus"));
}

TEST_F(HybridCpu, EachKindOfCoreHasItsOwnGroup) {
  REQUIRE_PROGRAM("perf");
  ASSERT_EQ(record(on_both_kinds({"-e", "{cycles,instructions}:Su"}), machine()).status, 0);
  const auto periods = periods_by_perf(data_);
  EXPECT_NEAR(sum_of(periods.at("cpu_core/instructions/u")), kKnownFaults * 2 / 5, 500);
  EXPECT_NEAR(sum_of(periods.at("cpu_atom/instructions/u")), kKnownFaults * 3 / 5, 500);

  const auto events = nlohmann::json::parse(regprof_output({"report", "-i", data_, "--json"})).at("events");
  ASSERT_EQ(events.size(), 1U) << "the report adds the two kinds up";
  EXPECT_NEAR(events.at(0).at("members").at(0).at("weight").get<double>(), kKnownFaults, 1000);
  EXPECT_TRUE(events.at(0).at("ipc").is_number());
}

TEST_F(HybridCpu, AnEventThatOneKindLacksIsRecordedOnTheOtherWithAWarning) {
  const RunResult result = record(on_both_kinds({"-e", "ref-cycles:u"}), machine());
  EXPECT_THAT(result.err, HasSubstr("the cores of cpu_atom cannot count ref-cycles:u"));
  EXPECT_THAT(sampled_events(), testing::ElementsAre("cpu_core/ref-cycles/u"));
}

TEST_F(HybridCpu, LoadLatencyOpensBehindItsAuxiliaryLeader) {
  const RunResult result = record(on_both_kinds({"-d", "-e", "mem-loads:upp"}), machine());
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(sampled_events(), testing::ElementsAre("cpu_atom/mem-loads/upp", "cpu_core/mem-loads/upp"));
}

}  // namespace
}  // namespace regprof::test
