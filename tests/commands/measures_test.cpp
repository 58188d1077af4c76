// Software events stand in for hardware ones here, under the hardware events' names.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <fstream>
#include <sstream>

#include "base/text/text.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

class PerfMeasures : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_PROGRAM("perf");
    if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  }

  void record(const std::string& events) const {
    output_of({"perf", "record", "-N", "-B", "--no-bpf-event", "-o", file, "-F", "2000", "--user-regs=sp", "-e", events,
               "--", compile("workloads/calltree.c", {"-O2", "-g"}), "100", "pv"});
  }

  /// perf lets no event be named with slashes, so they are put into its file afterwards.
  void record_two_kinds_of_core() const {
    record("cpu-clock/name=cpu_atom_cycles_/u,task-clock/name=cpu_core_cycles_/u");
    std::string bytes = (std::stringstream() << std::ifstream(file).rdbuf()).str();
    constexpr std::string_view kStandIn = "_cycles_";
    for (std::size_t at = bytes.find(kStandIn); at != std::string::npos; at = bytes.find(kStandIn, at)) {
      bytes.replace(at, kStandIn.size(), "/cycles/");
    }
    std::ofstream(file) << bytes;
  }

  /// By event, and then by function, from `perf script`.
  std::map<std::string, std::map<std::string, std::uint64_t>> periods_by_perf() const {
    std::map<std::string, std::map<std::string, std::uint64_t>> periods;
    const std::string text = output_of({"perf", "script", "-f", "-i", file, "-F", "period,event,ip,sym"});
    for (std::string_view line : lines_of(text)) {
      const std::uint64_t period = parse_unsigned(take_word(line)).value();
      const std::string_view event = take_word(line);
      take_word(line);
      auto& of_event = periods[std::string(event.substr(0, event.find(':')))];
      of_event[std::string(line)] += period;
      of_event["all"] += period;
    }
    return periods;
  }

  nlohmann::json json_of(Arguments arguments) const {
    arguments.insert(arguments.end(), {"--json", "-i", file});
    return nlohmann::json::parse(regprof_output(arguments));
  }

  TempDir folder;
  std::string file = folder / "perf.data";
};

TEST_F(PerfMeasures, TwoKindsOfCoreAreOneMeasureInEveryCommand) {
  record_two_kinds_of_core();
  auto periods = periods_by_perf();
  const std::uint64_t on_atom = periods["cpu_atom/cycles/"]["all"];
  const std::uint64_t on_core = periods["cpu_core/cycles/"]["all"];
  const std::size_t samples = script_samples(file).size();
  ASSERT_NE(on_atom, 0);
  ASSERT_NE(on_core, 0);

  const nlohmann::json events = json_of({"report"})["events"];
  ASSERT_EQ(events.size(), 1);
  EXPECT_EQ(events[0]["name"], "cycles");
  EXPECT_EQ(events[0]["weight"], on_atom + on_core);
  EXPECT_EQ(json_of({"values", "--value", "sp"})["events"], nlohmann::json::array({"cycles"}));
  EXPECT_EQ(nlohmann::json::parse(regprof_output({"diff", file, file, "--json"}))["new"]["samples"], samples);
  const nlohmann::json functions = json_of({"annotate", "leaf_spin"})["functions"];
  ASSERT_EQ(functions.size(), 1);
  EXPECT_EQ(functions[0]["event"], "cycles");

  const RunResult folded = run_regprof({"export", "--format", "folded", "-i", file});
  std::uint64_t in_folded = 0;
  for (const std::string_view line : lines_of(folded.out))
    in_folded += parse_unsigned(line.substr(line.rfind(' ') + 1)).value();
  EXPECT_EQ(in_folded, samples);
  EXPECT_THAT(folded.err, testing::Not(testing::HasSubstr("--event")));
  const auto tracks =
      nlohmann::json::parse(regprof_output({"export", "--format", "speedscope", "-i", file}))["profiles"];
  ASSERT_EQ(tracks.size(), 1);
  EXPECT_EQ(tracks[0]["endValue"], on_atom + on_core);
}

TEST_F(PerfMeasures, TwoKindsOfCoreCanStillBeSplit) {
  record_two_kinds_of_core();
  auto periods = periods_by_perf();
  const nlohmann::json chosen = json_of({"report", "-e", "cpu_atom/cycles/"})["events"];
  ASSERT_EQ(chosen.size(), 1);
  EXPECT_EQ(chosen[0]["name"], "cpu_atom/cycles/");
  EXPECT_EQ(chosen[0]["weight"], periods["cpu_atom/cycles/"]["all"]);

  const nlohmann::json cores = json_of({"report", "--by", "label:core"})["events"][0]["entries"];
  ASSERT_EQ(cores.size(), 2);
  for (const auto& core : cores)
    EXPECT_EQ(core["self_weight"], periods[core["name"].get<std::string>() + "/cycles/"]["all"]);
}

TEST_F(PerfMeasures, AGroupGivesInstructionsPerCycleByFunction) {
  record("{cpu-clock/name=cycles/,task-clock/name=instructions/,page-faults}:Su");
  auto periods = periods_by_perf();
  const auto ipc_by_perf = [&](const char* function) {
    return static_cast<double>(periods["instructions"][function]) / static_cast<double>(periods["cycles"][function]);
  };
  const nlohmann::json event = json_of({"report"})["events"].at(0);
  EXPECT_DOUBLE_EQ(event["ipc"], ipc_by_perf("all"));
  EXPECT_EQ(event["members"].at(1)["weight"], periods["page-faults"]["all"]);
  const auto leaf = std::ranges::find(event["entries"], "leaf_spin",
                                      [](const auto& entry) { return entry["name"].template get<std::string>(); });
  ASSERT_NE(leaf, event["entries"].end());
  EXPECT_EQ((*leaf)["members"].at(0)["self_weight"], periods["instructions"]["leaf_spin"]);
  EXPECT_DOUBLE_EQ((*leaf)["self_ipc"], ipc_by_perf("leaf_spin"));

  const std::string text = regprof_output({"report", "-i", file});
  EXPECT_THAT(text, testing::HasSubstr(fmt::format(", {:.2f} instructions per cycle\n", ipc_by_perf("all"))));
  EXPECT_THAT(text,
              testing::ContainsRegex(fmt::format(" {:.2f}  calltree[^\n]* leaf_spin\n", ipc_by_perf("leaf_spin"))));
}

TEST(PerfOnAHybridCpu, ItsFileHasOneMeasure) {
  REQUIRE_TEST_DATA();
  const std::string file = data_path("corpus/perfparser/cpp-inlining.perf.data");
  const auto events =
      nlohmann::json::parse(regprof_output({"report", "--json", "-i", file, "-e", "cycles:Pu"}))["events"];
  ASSERT_EQ(events.size(), 1);
  EXPECT_EQ(events[0]["name"], "cycles:Pu");
  EXPECT_EQ(events[0]["unit"], "cycles");
  EXPECT_EQ(script_samples(file, {"-e", "cpu_core/cycles/"}).size(), events[0]["samples"]);
}

}  // namespace
}  // namespace regprof::test
