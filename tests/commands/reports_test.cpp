#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>

#include "base/text/quantity.h"
#include "base/text/text.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

using Counts = std::map<std::string, std::uint64_t>;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Reported : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  }

  std::string record(const std::string& name, const Arguments& arguments, const char* event = "cpu-clock") const {
    Arguments all{"record", "-o", folder / name, "-e", event, "-F", "4000"};
    all.insert(all.end(), arguments.begin(), arguments.end());
    regprof_output(all);
    return folder / name;
  }

  static std::string calltree() { return compile("workloads/calltree.c", {"-O2", "-g", "-fomit-frame-pointer"}); }
  static std::string four_parts(const std::string& level = "-O2") {
    return compile("tests/programs/four_parts.c", {level, "-g"});
  }

  static nlohmann::json json_of(Arguments arguments) {
    arguments.emplace_back("--json");
    return nlohmann::json::parse(regprof_output(arguments));
  }

  /// One field of the first event's entries, by name, without zeros.
  static Counts column_of(const nlohmann::json& report, const char* field) {
    Counts counts;
    for (const auto& entry : report["events"][0]["entries"]) {
      if (entry[field] != 0) counts[entry["name"]] += entry[field].get<std::uint64_t>();
    }
    return counts;
  }

  static std::uint64_t folded_sum(const std::string& folded, std::string_view part = "") {
    std::uint64_t sum = 0;
    for (const std::string_view line : lines_of(folded)) {
      if (line.find(part) != std::string_view::npos) sum += parse_unsigned(line.substr(line.rfind(' ') + 1)).value();
    }
    return sum;
  }

  TempDir folder;
};

TEST_F(Reported, WithoutFlagsItShowsTheHotFunctionAndTheWaysToIt) {
  record("regprof.data", {"--", calltree(), "150", "pq"});
  const std::string text = regprof_output({"report"}, {.folder = folder.path()});
  EXPECT_THAT(text, ContainsRegex("samples over .*, [0-9]+ lost, (100|99)\\..% of stacks whole"));
  EXPECT_THAT(text, ContainsRegex("Function\n[^\n]* leaf_spin\n"));
  EXPECT_THAT(text, HasSubstr("middle ← outer ← main\n"));
  EXPECT_THAT(text, ContainsRegex("cmp_cb ← [^\n]*sort_branch ← outer ← main\n"));
  EXPECT_THAT(text, Not(HasSubstr("\033")));

  const std::string focused = regprof_output({"report", "--function", "middle"}, {.folder = folder.path()});
  EXPECT_THAT(focused, ContainsRegex("Callers\n100.0%  middle\n100.0%  └ outer ← main\n"));
  EXPECT_THAT(focused, ContainsRegex("Callees\n100.0%  middle\n[^\n]* leaf_spin\n"));
  EXPECT_THAT(regprof_output({"report", "--by", "line"}, {.folder = folder.path()}),
              ContainsRegex("Function\n[^\n]*calltree.c:[0-9]+ +leaf_spin\n"));
}

TEST_F(Reported, CountsWhatPerfReportCounts) {
  REQUIRE_PROGRAM("perf");
  const std::string file = folder / "perf.data";
  output_of({"perf", "record", "-N", "-o", file, "-e", "cpu-clock:u", "-F", "2000", four_parts(), "50"});
  Counts by_perf;
  const std::string table = output_of({"perf", "report", "-i", file, "--stdio", "-q", "-F", "sample,sym"});
  for (std::string_view line : lines_of(table)) {
    const std::uint64_t samples = parse_unsigned(take_word(line)).value();
    by_perf[std::string(line.substr(line.rfind(' ') + 1))] = samples;
  }
  const Counts ours = column_of(json_of({"report", "-i", file, "--no-inline"}), "self_samples");
  for (const char* function : {"parse", "render", "store", "log_round"})
    EXPECT_EQ(ours.at(function), by_perf.at(function));

  const std::string text = regprof_output({"report", "-i", file, "--no-inline", "-f", "-n"});
  EXPECT_THAT(text, ContainsRegex("% +" + format_count(by_perf.at("render")) + " [^\n]* render\n"));
}

TEST_F(Reported, CallGraphNoneLeavesTheTableAlone) {
  const std::string file = record("app.data", {"--", calltree(), "150", "pq"});
  const std::string whole = regprof_output({"report", "-i", file});
  const std::size_t outlines = whole.find("\nCallers of the hottest");
  ASSERT_NE(outlines, std::string::npos);
  EXPECT_EQ(regprof_output({"report", "-i", file, "-g", "none"}), whole.substr(0, outlines));
}

TEST_F(Reported, ReportFoldedAndAuditAgreeWithTheSamplesOfEveryInput) {
  const std::string first = record("first.data", {"--", calltree(), "60", "pq"});
  const std::string second = record("second.data", {"--", calltree(), "60", "q"});
  std::vector<ScriptSample> samples = script_samples(first);
  for (ScriptSample& sample : script_samples(second)) samples.push_back(std::move(sample));
  const auto sorting = std::ranges::count_if(samples, [](auto& sample) { return sample.has_function("cmp_cb"); });
  ASSERT_GT(sorting, 0);

  const std::string folded = regprof_output({"export", "--format", "folded", "-i", first, "-i", second});
  EXPECT_EQ(folded_sum(folded), samples.size());
  EXPECT_EQ(folded_sum(folded, ";cmp_cb"), sorting);
  EXPECT_EQ(column_of(json_of({"report", "-i", first, "-i", second}), "total_samples").at("cmp_cb"), sorting);
  const nlohmann::json audit = json_of({"audit", "-i", first, "-i", second});
  EXPECT_EQ(audit["samples"], samples.size());
  EXPECT_EQ(audit["stack_ends"]["root"], std::ranges::count(samples, "root", &ScriptSample::stack_end));
  EXPECT_EQ(audit["modes"]["user"], std::ranges::count(samples, "user", &ScriptSample::mode));
  EXPECT_EQ(audit["notes"]["skid"], 0);
}

TEST_F(Reported, FiltersChooseSamplesBeforeTheyAreSummed) {
  const std::string file = record("two.data", {"--", "sh", "-c", "$0 10; $0 20", four_parts()});
  const std::vector<ScriptSample> samples = script_samples(file);
  const auto reported = [&](const std::string& flag, const std::string& value) {
    return json_of({"report", "-i", file, flag, value})["samples"];
  };
  const ScriptSample& middle = samples.at(samples.size() / 2);
  EXPECT_EQ(reported("--pid", std::to_string(middle.pid)), std::ranges::count(samples, middle.pid, &ScriptSample::pid));
  EXPECT_EQ(reported("--comm", middle.comm), std::ranges::count(samples, middle.comm, &ScriptSample::comm));
  const auto later = std::ranges::count_if(samples, [&](auto& sample) { return sample.time_ns >= middle.time_ns; });
  EXPECT_EQ(reported("--from", std::to_string(middle.time_ns - samples[0].time_ns) + "ns"), later);
  std::string seconds = std::to_string(middle.time_ns);
  EXPECT_EQ(reported("--time", seconds.insert(seconds.size() - 9, ".") + ","), later);

  const RunResult unknown = run_regprof({"report", "-i", file, "--event", "cache-misses"});
  EXPECT_EQ(unknown.status, 2);
  EXPECT_THAT(unknown.err, HasSubstr("cpu-clock"));
}

TEST_F(Reported, WaitingTimeShowsApartOrWithCpuTime) {
  REQUIRE_ROOT();
  const std::string file = record("wait.data", {"--off-cpu", "--", "sh", "-c", "$0 20; sleep 0.3", four_parts()});
  const nlohmann::json apart = json_of({"report", "-i", file})["events"];
  ASSERT_EQ(apart.size(), 2);
  EXPECT_EQ(json_of({"report", "-i", file, "--wall"})["events"][0]["weight"],
            apart[0]["weight"].get<std::uint64_t>() + apart[1]["weight"].get<std::uint64_t>());
  EXPECT_GE(column_of(json_of({"report", "-i", file, "--off-cpu", "--by", "process"}), "waiting_weight").at("sleep"),
            290e6);
  EXPECT_GE(folded_sum(regprof_output({"export", "-i", file, "--format", "folded", "--comm", "sleep"}), ";[waiting]"),
            290e3);
  EXPECT_EQ(folded_sum(regprof_output({"export", "-i", file, "--format", "folded", "--on-cpu"})), apart[0]["samples"]);
}

TEST_F(Reported, TheDurationCoversAWaitThatIsTheFirstSample) {
  REQUIRE_ROOT();
  const std::string file = record("wait.data", {"--off-cpu", "--", "sleep", "0.3"});
  const std::vector<ScriptSample> waits = script_samples(file, {"--off-cpu"});
  ASSERT_FALSE(waits.empty());
  const ScriptSample& longest = *std::ranges::max_element(waits, {}, &ScriptSample::period);
  const auto seconds = [](std::uint64_t ns) { return fmt::format("{}.{:09}", ns / 1'000'000'000, ns % 1'000'000'000); };
  const std::string its_end = seconds(longest.time_ns - 1) + "," + seconds(longest.time_ns + 1);
  EXPECT_EQ(json_of({"report", "-i", file, "--off-cpu", "--time", its_end})["duration_ns"], longest.period);
}

TEST_F(Reported, APoorRecordingPointsToTheAuditWhichNamesThePlaceAndTheRemedy) {
  const std::string file = record("deep.data", {"--capture", "perf", "--call-graph", "dwarf,8192", "--",
                                                compile("workloads/deep_stack.c", {"-O2", "-g"}), "300"});
  EXPECT_THAT(regprof_output({"report", "-i", file}), ContainsRegex("poor.*regprof[ \n]audit"));
  const nlohmann::json audit = json_of({"audit", "-i", file});
  EXPECT_EQ(audit["findings"][0]["kind"], "truncated");
  EXPECT_EQ(audit["findings"][0]["needs_new_recording"], true);
  EXPECT_THAT(audit["breaks"][0]["module"].get<std::string>(), HasSubstr("deep_stack"));
  EXPECT_THAT(regprof_output({"audit", "-i", file}), HasSubstr("--capture bpf"));
}

TEST_F(Reported, DiffNamesAPlantedSlowdownFirstAcrossARebuildAndPassesEqualRuns) {
  // The kernel's share holds the interrupts of whatever else runs, which would be a second change.
  constexpr const char* kOwnCode = "cpu-clock:u";
  const std::string before = record("before.data", {"--", four_parts(), "400"}, kOwnCode);
  const std::string again = record("again.data", {"--", four_parts(), "400"}, kOwnCode);
  const std::string slower = record("slower.data", {"--", four_parts("-O1"), "400", "10"}, kOwnCode);
  const std::string doubled = record("doubled.data", {"--", four_parts(), "400", "100"}, kOwnCode);

  EXPECT_EQ(json_of({"diff", before, slower})["functions"][0]["name"], "render")
      << regprof_output({"diff", before, slower});
  const RunResult same = run_regprof({"diff", before, again, "--fail-above", "5"});
  EXPECT_EQ(same.status, 0) << same.out;
  EXPECT_THAT(same.out, HasSubstr("The gate passes"));
  const RunResult failed = run_regprof({"diff", before, doubled, "--fail-above", "5%", "-o", folder / "diff.svg"});
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out, ContainsRegex("Changes beyond noise\n[^\n]*\n[^\n]* render\n"));
  EXPECT_THAT(read_file(folder / "diff.svg").value(), ContainsRegex("<title>render&#10;[^<]*, \\+[0-9.]+%</title>"));
}

TEST_F(Reported, DiffTakesFoldersOfRunsAndFailsAnEvenSlowdown) {
  for (const char* side : {"old", "new", "empty"}) std::filesystem::create_directory(folder / side);
  for (const char* name : {"old/1", "old/2", "old/2"}) record(name, {"--", four_parts(), "50"});
  const std::string first = record("new/1", {"--", four_parts(), "100"});
  const std::string second = record("new/2", {"--", four_parts(), "100"});
  const nlohmann::json diff = json_of({"diff", folder / "old", folder / "new"});
  EXPECT_EQ(diff["old"]["runs"], 2);
  const auto weight_of = [&](const char* name) {
    return json_of({"report", "-i", folder / name})["events"][0]["weight"].get<double>();
  };
  EXPECT_NEAR(diff["old"]["weight"].get<double>(), (weight_of("old/1") + weight_of("old/2")) / 2, 1);
  EXPECT_EQ(diff["program"]["verdict"], "slower");
  EXPECT_EQ(json_of({"diff", "--new", first, "--new", second, "--old", folder / "old"})["program"], diff["program"]);

  const RunResult gate = run_regprof({"diff", folder / "old/1", first, "--fail-above", "5"});
  EXPECT_EQ(gate.status, 1);
  EXPECT_THAT(gate.out, HasSubstr("The gate fails"));
  EXPECT_THAT(run_regprof({"diff", folder / "old", folder / "empty"}).err, HasSubstr("has no recordings"));
}

TEST_F(Reported, ExportTakesItsFormatFromTheNameAndCostsNoFile) {
  const std::string file = record("app.data", {"--", four_parts(), "10"});
  regprof_output({"export", "-i", file, "-o", folder / "flame.SVG"});
  const std::string picture = read_file(folder / "flame.SVG").value();
  EXPECT_THAT(picture, HasSubstr("<title>parse&#10;"));

  EXPECT_EQ(run_regprof({"export", "-i", file, "-o", folder / "flame.png"}).status, 2);
  EXPECT_EQ(run_regprof({"export", "-i", folder.write("junk", "no recording"), "-o", folder / "flame.SVG"}).status, 1);
  EXPECT_EQ(read_file(folder / "flame.SVG"), picture);
  const std::string recording = read_file(file).value();
  EXPECT_EQ(run_regprof({"export", "-i", file, "--format", "folded", "-o", file}).status, 1);
  EXPECT_EQ(run_regprof({"diff", file, file, "-o", file}).status, 1);
  EXPECT_EQ(read_file(file), recording);
}

TEST(ReportOnAGroup, WeighsEachCounterByItsGrowthAsPerfDoes) {
  REQUIRE_PROGRAM("perf");
  const TempDir folder;
  const std::string file = folder / "perf.data";
  const RunResult recorded = run({"perf", "record", "-N", "-o", file, "-e", "{cpu-clock:u,page-faults:u}:S",
                                  compile("tests/programs/capture_target.c", {"-O2", "-pthread"}), "faults", "100000"});
  if (recorded.status != 0) GTEST_SKIP() << "perf cannot record here: " << recorded.err;
  const std::string periods = output_of({"perf", "script", "-i", file, "-F", "period,event"});
  for (const std::string event : {"cpu-clock", "page-faults"}) {
    std::uint64_t by_perf = 0;
    for (std::string_view line : lines_of(periods)) {
      if (line.find(event) != std::string_view::npos) by_perf += parse_unsigned(take_word(line)).value();
    }
    const auto report = nlohmann::json::parse(regprof_output({"report", "-i", file, "-e", event, "--json"}));
    EXPECT_EQ(report["events"].at(0)["weight"], by_perf) << event;
  }
  EXPECT_THAT(run_regprof({"report", "-i", file}).err, HasSubstr("also read page-faults"));
}

TEST(ReportOptions, BadValuesAreUsageErrors) {
  for (const auto& [flag, value] : std::vector<std::pair<std::string, std::string>>{{"--pid", "x"},
                                                                                    {"-C", "3-1"},
                                                                                    {"--time", "2,1"},
                                                                                    {"--time", "10%"},
                                                                                    {"--from", "soon"},
                                                                                    {"--sort", "size"},
                                                                                    {"--percent-limit", "-1"},
                                                                                    {"--by", "colour"}}) {
    const RunResult result = run_regprof({"report", flag, value});
    EXPECT_EQ(result.status, 2) << flag;
    EXPECT_THAT(result.err, HasSubstr(value));
  }
}

TEST(ReportOnArm, MergesRecordingsOfTwoAbisAndAuditsTheirSkid) {
  REQUIRE_TEST_DATA();
  const auto audit_of = [](const Arguments& folders) {
    Arguments arguments{"audit", "--json"};
    for (const std::string& name : folders)
      arguments.insert(arguments.end(), {"-i", data_path("recordings/" + name + "/perf.data")});
    return nlohmann::json::parse(regprof_output(arguments));
  };
  const nlohmann::json both = audit_of({"arm64-skid", "armhf-exidx"});
  EXPECT_EQ(both["samples"], 204 + audit_of({"armhf-exidx"})["samples"].get<int>());
  EXPECT_EQ(both["notes"]["skid"], 22);
  EXPECT_EQ(both["findings"][0]["needs_new_recording"], false) << "a --sysroot is all that it lacks";
}

}  // namespace
}  // namespace regprof::test
