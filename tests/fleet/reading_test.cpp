// A store must answer as the files that went into it do.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "base/text/text.h"
#include "fleet/servers.h"

namespace regprof::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// 2023-11-14 22:14:00 UTC.
constexpr double kSomeMinute = 1'700'000'040;

using Reading = WithClickHouse;

std::multiset<std::string> report_entries(const std::string& input, Arguments arguments) {
  arguments.insert(arguments.begin(), {"report", "-i", input});
  const json report = json_of(arguments);
  std::multiset<std::string> entries;
  for (const json& event : report["events"]) {
    for (json entry : event["entries"]) {
      // These are in no order where weights are equal. A function's file and line are those of its first sample.
      for (const char* key : {"callers", "callees", "file", "line"}) entry.erase(key);
      entries.insert(event["name"].dump() + entry.dump());
    }
  }
  return entries;
}

json audit_counts(const std::string& input) {
  const json audit = json_of({"audit", "-i", input});
  json counts;
  for (const char* key : {"samples", "lost", "modes", "notes", "stack_ends", "verdict", "cpu_time"})
    counts[key] = audit.at(key);
  return counts;
}

TEST_F(Reading, EachKindOfRecordingReadsAsItsFileDoes) {
  int databases = 0;
  for (const char* name : {"format-2/mixed.data", "format-2/heap.data", "format-2/unsampled.data"}) {
    SCOPED_TRACE(name);
    const std::string file = fixture(name);
    const std::string store = url_ + std::to_string(++databases);
    regprof_output({"push", store, file});
    EXPECT_THAT(folded_stacks(file), Not(IsEmpty()));
    EXPECT_EQ(folded_stacks(store), folded_stacks(file));
    EXPECT_EQ(report_entries(store, {"--by", "line"}), report_entries(file, {"--by", "line"}));
    EXPECT_EQ(audit_counts(store), audit_counts(file));
  }
}

TEST_F(Reading, EachFilterChoosesWhatItDoesInTheFile) {
  const std::string file = fixture("format-2/timed.data");
  push(file);
  const std::string script = regprof_output({"script", "-i", file, "--format", "jsonl", "--off-cpu"});
  const json wait = json::parse(lines_of(script).back());
  const std::uint64_t all = samples_in(file);
  for (const Arguments& filter : std::vector<Arguments>{{"--tid", wait["tid"].dump()},
                                                        {"--pid", wait["pid"].dump(), "--off-cpu"},
                                                        {"--comm", "d?m*", "--on-cpu"},
                                                        {"--no-idle"},
                                                        {"-e", wait["event"]},
                                                        {"--label", "wait=sl*", "--label", "wait=lock"},
                                                        {"--function", wait["frames"][0]["function"]},
                                                        {"--module", "demo"}}) {
    SCOPED_TRACE(join(filter, " "));
    const std::uint64_t expected = samples_in(file, filter);
    EXPECT_GT(expected, 0);
    EXPECT_LT(expected, all);
    EXPECT_EQ(samples_in(url_, filter), expected);
  }
  EXPECT_EQ(report_entries(url_, {"--by", "thread"}), report_entries(file, {"--by", "thread"}));
  EXPECT_EQ(folded_stacks(url_, {"--by", "label:wait", "--off-cpu"}),
            folded_stacks(file, {"--by", "label:wait", "--off-cpu"}));
}

TEST_F(Reading, AnInterpretersFramesAreFilteredAndFoldedAsInTheFile) {
  // Python 3.11 in a loop around repr and zlib.compress. Its command line has the script.
  const std::string file = source_path("tests/fleet/python.data");
  push(file);
  for (const Arguments& options : std::vector<Arguments>{{},
                                                         {"--native"},
                                                         {"--module", "python3.11"},
                                                         {"--exclude-module", "python3.11"},
                                                         {"--function", "Py_ReprEnter"},
                                                         {"--root", "_PyEval_EvalFrameDefault"}}) {
    SCOPED_TRACE(join(options, " "));
    const std::vector<std::string> expected = folded_stacks(file, options);
    EXPECT_THAT(expected, testing::Contains(HasSubstr("pack")));
    EXPECT_EQ(folded_stacks(url_, options), expected);
  }
  EXPECT_THAT(report_entries(url_, {"--by", "process"}), testing::ElementsAre(HasSubstr("import zlib")));
}

TEST_F(Reading, WithoutInlinedCallsTheirNamesMatchNothing) {
  const std::string file = fixture("format-1/registers.data");
  push(file);
  EXPECT_THAT(folded_stacks(url_, {"--function", "mix"}), Not(IsEmpty()));
  EXPECT_THAT(folded_stacks(url_, {"--function", "mix", "--no-inline"}), IsEmpty());
  EXPECT_EQ(folded_stacks(url_, {"--no-inline"}), folded_stacks(file, {"--no-inline"}));
}

TEST_F(Reading, MemoryThatIsHeldAcrossFilesComesWithAWarning) {
  const std::string piece = files_ / "piece.data";
  const auto push_piece = [&](const char* option) {
    regprof_output({"export", "-i", fixture("format-2/heap.data"), option, "1ms", "-o", piece});
    push(piece);
  };
  const auto warnings = [&](const char* event) { return run_regprof({"report", "-i", url_, "-e", event}).err; };
  push_piece("--to");
  EXPECT_THAT(warnings("unfreed"), Not(HasSubstr("sums each file alone")));
  push_piece("--from");
  EXPECT_THAT(warnings("unfreed"), HasSubstr("sums each file alone"));
  EXPECT_THAT(warnings("allocated"), Not(HasSubstr("sums each file alone")));
}

TEST_F(Reading, ARangeOfWholeMinutesIsExactToTheSample) {
  // The minute changes 1/64 s before the last sample.
  constexpr std::uint64_t kAfterMinuteNs = 15'625'000;
  const std::string file = fixture_ending_at(files_, "format-1.data", kSomeMinute + 1.0 / 64);
  push(file);
  const std::string script = regprof_output({"script", "-i", file, "--format", "jsonl"});
  std::vector<std::uint64_t> times;
  for (const std::string_view line : lines_of(script)) times.push_back(json::parse(line)["time_ns"]);
  const auto after = static_cast<std::uint64_t>(
      std::ranges::count_if(times, [&](std::uint64_t time) { return time + kAfterMinuteNs >= times.back(); }));
  ASSERT_LT(after, times.size());

  EXPECT_EQ(samples_in(url_, {"--since", "2023-11-14 22:14 UTC"}), after);
  EXPECT_EQ(samples_in(url_, {"--until", "2023-11-14 22:14 UTC"}), times.size() - after);
  const RunResult empty = run_regprof({"report", "-i", url_, "--since", "1h"});
  EXPECT_EQ(empty.status, 1);
  EXPECT_THAT(empty.err, HasSubstr("has no recordings from that time"));
}

TEST_F(Reading, LabelsStayData) {
  const std::string key = "k') OR 1 --\\";
  const std::string value = "a'\\\"; DROP TABLE sums;\n%_.(\xff\xc3\xa4";
  push(fixture("format-1/labels.data"), {"--label", key + "=" + value});
  push(fixture("format-1/calls.data"), {"--label", key + "="});
  const std::uint64_t labelled = samples_in(fixture("format-1/labels.data"));
  const std::uint64_t empty = samples_in(fixture("format-1/calls.data"));

  EXPECT_EQ(samples_in(url_, {"--label", key + "=" + value}), labelled);
  EXPECT_EQ(samples_in(url_, {"--label", key + "=a'*%_.(?\xc3?"}), labelled);
  EXPECT_EQ(samples_in(url_, {"--label", key + "=a'*%%*"}), 0);
  EXPECT_EQ(samples_in(url_, {"--label", key + "="}), empty);
  EXPECT_EQ(samples_in(url_, {"--label", key + "=*"}), labelled + empty);
}

TEST_F(Reading, AMistypedLabelIsAnsweredWithWhatTheStoreHas) {
  push(fixture("format-1.data"), {"--label", "service=api"});
  EXPECT_THAT(run_regprof({"report", "-i", url_, "--label", "service=apy"}).err, HasSubstr("it has the values 'api'"));
  for (const auto& [option, value] : {std::pair{"--label", "servce=api"}, {"--by", "label:servce"}}) {
    const RunResult result = run_regprof({"report", "-i", url_, option, value});
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("'service'"));
  }
}

TEST_F(Reading, DiffComparesTwoLabelValuesOrTwoRangesAndInfoListsThem) {
  const std::string before = fixture_ending_at(files_, "format-1.data", kSomeMinute + 30);
  const std::string after = fixture_ending_at(files_, "format-1/registers.data", kSomeMinute + 3630);
  push(before, {"--label", "version=1"});
  push(after, {"--label", "version=2"});
  const auto weights_of = [](const json& diff) {
    std::map<std::string, json> weights;
    for (const json& function : diff.at("functions"))
      weights[function.at("name")] = {function.at("self").at("old_weight"), function.at("self").at("new_weight")};
    return weights;
  };
  const auto expected = weights_of(json_of({"diff", before, after}));
  EXPECT_THAT(expected, Not(IsEmpty()));
  EXPECT_EQ(weights_of(json_of({"diff", "-i", url_, "version=1", "version=2"})), expected);
  EXPECT_EQ(weights_of(json_of({"diff", "-i", url_, "..2023-11-14 23:00Z", "2023-11-14 23:00Z..1h"})), expected);

  const json info = json_of({"info", "-i", url_});
  EXPECT_EQ(info["samples"], samples_in(before) + samples_in(after));
  EXPECT_EQ(info["hosts"].back(), "example");
  ASSERT_EQ(info["times"].size(), 2);
  EXPECT_EQ(info["times"][1]["first_date_ns"], 1'700'003'640'000'000'000);
  EXPECT_EQ(info["labels"]["version"][0]["value"], "2");
  EXPECT_EQ(info["labels"]["version"][1]["value"], "1");
  const std::string text = regprof_output({"info", "-i", url_, "--label", "version=1"}, {.environment = {"TZ=UTC"}});
  EXPECT_THAT(text, HasSubstr("2023-11-14 22:14:00 to 22:15:00 UTC"));
  EXPECT_THAT(text, HasSubstr("Label version: 1 value"));
}

TEST_F(Reading, WhatNeedsSingleSamplesSaysSoAndTheRestIsWritten) {
  push(fixture("format-1.data"));
  for (Arguments command : std::vector<Arguments>{{"script"},
                                                  {"values", "--value", "sp"},
                                                  {"annotate", "main"},
                                                  {"export", "--format", "perf", "-o", files_ / "copy.data"},
                                                  {"report", "--where", "sp > 1"},
                                                  {"report", "--cpu", "0"}}) {
    command.insert(command.end(), {"-i", url_});
    const RunResult result = run_regprof(command);
    EXPECT_NE(result.status, 0) << command[0];
    EXPECT_THAT(result.err, HasSubstr("only sums")) << command[0];
  }
  regprof_output({"view", "-i", url_, "--no-open"}, {.folder = files_.path()});
  EXPECT_TRUE(std::filesystem::exists(files_ / "profiles.html"));
  regprof_output({"export", "-i", url_, "-o", files_ / "store.pprof"});
  EXPECT_EQ(samples_in(files_ / "store.pprof"), samples_in(fixture("format-1.data")));
}

TEST(Folder, CountsAFileOnceUnderAllItsNames) {
  const TempDir folder;
  const std::string file = fixture_ending_at(folder, "format-1.data", kSomeMinute);
  std::filesystem::create_symlink(file, folder / "latest");
  std::filesystem::create_hard_link(file, folder / "kept");
  EXPECT_EQ(samples_in(folder.path()), samples_in(file));
}

TEST_F(Reading, ExpirySparesARecordingThatReachesPastTheLimit) {
  // 2023-12-01 00:00 UTC
  const std::string kept = fixture_ending_at(files_, "format-1/calls.data", 1'701'388'800);
  push(kept);
  EXPECT_THAT(run_regprof({"push", url_, "--expire", "2023-12-01 00:00Z"}, {.environment = {"TZ=UTC"}}).err,
              HasSubstr("is deleting the recordings from before 2023-11-30 23:59:59"));
  ASSERT_TRUE(eventually([&] { return server_.sql("SELECT count() FROM system.mutations WHERE NOT is_done") == "0"; }));
  EXPECT_EQ(folded_stacks(url_), folded_stacks(kept));
}

TEST_F(Reading, ExpiryRemovesOldRecordingsAndWhatOnlyTheyUse) {
  const std::string kept = fixture_ending_at(files_, "format-1/calls.data", kSomeMinute + 30 * 86'400);
  regprof_output({"push", url_ + "_alone", kept});
  push(fixture_ending_at(files_, "format-1/waits.data", kSomeMinute));
  push(kept);
  regprof_output({"push", url_, "--expire", "2023-12-01"});
  ASSERT_TRUE(eventually([&] { return server_.sql("SELECT count() FROM system.mutations WHERE NOT is_done") == "0"; }));

  EXPECT_EQ(folded_stacks(url_), folded_stacks(kept));
  for (const char* table : {"names", "frames", "stacks", "sums", "recordings"}) {
    EXPECT_EQ(server_.sql(fmt::format("SELECT count() FROM profiles.{}", table)),
              server_.sql(fmt::format("SELECT count() FROM profiles_alone.{}", table)))
        << table;
  }
}

}  // namespace
}  // namespace regprof::test
