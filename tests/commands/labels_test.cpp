#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/text/text.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;

/// Two recordings of one program. Only the first has the label `query`.
class Labelled : public testing::Test {
 protected:
  static constexpr const char* kQuery = "SELECT f(a<b>, 'x=1') FROM \"t\" \033[31m</script>";

  void SetUp() override {
    if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
    in_a = record("a.data", {"--label", "zone=a", "--label", fmt::format("query={}", kQuery)});
    in_b = record("b.data", {"--label", "zone=007"});
  }

  std::size_t record(const std::string& name, const Arguments& labels) const {
    Arguments arguments{"record", "-o",   folder / name, "-e",           "cpu-clock:u",
                        "-F",     "4000", "--user-regs", "--no-cmdlines"};
    arguments.insert(arguments.end(), labels.begin(), labels.end());
    arguments.insert(arguments.end(), {"--", compile("workloads/calltree.c", {"-O2", "-g"}), "40", "p"});
    regprof_output(arguments);
    return script_samples(folder / name).size();
  }

  RunResult on_both(Arguments arguments) const {
    arguments.insert(arguments.end(), {"-i", folder / "a.data", "-i", folder / "b.data"});
    return run_regprof(arguments);
  }

  TempDir folder;
  std::size_t in_a = 0;
  std::size_t in_b = 0;
};

TEST_F(Labelled, AMergeKnowsWhichSamplesHadWhichValue) {
  const auto samples_by = [&](const Arguments& arguments) {
    std::map<std::string, std::size_t> counts;
    const auto report = nlohmann::json::parse(on_both(arguments).out);
    for (const auto& entry : report["events"][0]["entries"]) counts[entry["name"]] = entry["self_samples"];
    EXPECT_EQ(report["labels"][1], (nlohmann::json{{"key", "zone"}, {"value", "a,007"}}));
    return counts;
  };
  using Sizes = std::map<std::string, std::size_t>;
  EXPECT_EQ(samples_by({"report", "--json", "--by", "label:zone"}), (Sizes{{"a", in_a}, {"007", in_b}}));
  EXPECT_EQ(samples_by({"report", "--json", "-s", "label:query"}), (Sizes{{kQuery, in_a}, {"[no label]", in_b}}));

  for (const char* shape : {"--stdio", "--tree"}) {
    const std::string text = on_both({"report", "--by", "label:query", "--width", "50", shape}).out;
    EXPECT_THAT(text, HasSubstr(" SELECT f(a<b>, 'x=1') FROM")) << "a label is not shortened as a function's name is";
    EXPECT_THAT(text, testing::Not(HasSubstr("\033")));
  }
}

TEST_F(Labelled, EveryReaderFiltersByThem) {
  for (const Arguments& command : {Arguments{"report"}, {"audit"}, {"values", "--value", "sp"}}) {
    Arguments arguments = command;
    arguments.insert(arguments.end(), {"--json", "--label", "query=SELECT*'x=1'*"});
    EXPECT_EQ(nlohmann::json::parse(on_both(arguments).out)["samples"], in_a) << command[0];
  }
  EXPECT_EQ(on_both({"export", "--format", "folded", "--label", "zone=0?7"}).out,
            regprof_output({"export", "--format", "folded", "-i", folder / "b.data"}));
  EXPECT_EQ(script_samples(folder / "a.data", {"--label", "zone=b", "--label", "zone=a"}).size(), in_a);
  EXPECT_EQ(script_samples(folder / "a.data", {"--label", "zone=a", "--label", "query=UPDATE*"}).size(), 0);
  EXPECT_EQ(run_regprof({"annotate", "leaf_spin", "-i", folder / "a.data", "--label", "zone=a"}).status, 0);
  EXPECT_EQ(run_regprof({"annotate", "leaf_spin", "-i", folder / "a.data", "--label", "zone=b"}).status, 1);
  EXPECT_THAT(run_regprof({"diff", folder / "a.data", folder / "b.data", "--label", "zone=a"}).err,
              HasSubstr("the new recording has no samples to compare"));
}

TEST_F(Labelled, DiffComparesTheirValues) {
  const auto diff = [&](const std::string& by) {
    return run_regprof({"diff", folder / "a.data", folder / "b.data", "--json", "--by", by});
  };
  const RunResult by_query = diff("label:query");
  EXPECT_THAT(by_query.err, HasSubstr("b.data has the label query"));
  std::map<std::string, std::pair<std::size_t, std::size_t>> counts;
  const auto json = nlohmann::json::parse(by_query.out);
  for (const auto& row : json["values"]) counts[row["name"]] = {row["self"]["old_samples"], row["self"]["new_samples"]};
  EXPECT_EQ(counts, (decltype(counts){{kQuery, {in_a, 0}}, {"[no label]", {0, in_b}}}));
  EXPECT_THAT(diff("label:zoen").err, HasSubstr("Their labels are 'query', 'zone'."));
}

TEST_F(Labelled, TopSaysThatNoSampleHadTheLabel) {
  for (const auto& [option, value] : {std::pair{"--by", "label:query"}, {"--label", "query=*"}}) {
    const RunResult result = run_regprof(
        {"top", option, value, "-e", "cpu-clock:u", "--", compile("workloads/calltree.c", {"-O2", "-g"}), "40", "p"});
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("no sample has the label 'query'"));
  }
}

TEST_F(Labelled, AWrongKeyOrValueIsAnsweredWithTheRightOnes) {
  for (const Arguments& command : {Arguments{"report", "--label", "zoen=a"},
                                   {"report", "--by", "label:zoen"},
                                   {"export", "--format", "svg", "--by", "label:zoen"}}) {
    const RunResult result = on_both(command);
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("no sample has the label 'zoen'\n  Their labels are 'query', 'zone'."));
  }
  const RunResult wrong_value = on_both({"report", "--label", "zone=7"});
  EXPECT_EQ(wrong_value.status, 0);
  EXPECT_THAT(wrong_value.err, HasSubstr("it has the values '007', 'a'"));
  EXPECT_THAT(on_both({"report", "--label", "zone"}).err, HasSubstr("is not KEY=VALUE"));
  EXPECT_THAT(on_both({"report", "--by", "label:"}).err, HasSubstr("lacks its key"));
}

TEST_F(Labelled, ScriptPrintsThemAsText) {
  const std::string lines = regprof_output({"script", "--format", "jsonl", "-i", folder / "a.data"});
  ASSERT_GT(in_a, 0);
  for (const std::string_view line : lines_of(lines)) {
    EXPECT_EQ(nlohmann::json::parse(line)["labels"], (nlohmann::json{{"query", kQuery}, {"zone", "a"}}));
  }
  EXPECT_THAT(regprof_output({"script", "-G", "-F", "comm,labels", "-i", folder / "b.data"}), HasSubstr(" zone=007\n"));
}

TEST_F(Labelled, PprofDividesTheSamplesByThem) {
  REQUIRE_PROGRAM("go");
  ASSERT_EQ(on_both({"export", "-o", folder / "both.pprof"}).status, 0);
  const std::string tags =
      output_of({"go", "tool", "pprof", "-tags", "-sample_index=samples", "-tagshow=zone", folder / "both.pprof"});
  EXPECT_THAT(tags, testing::ContainsRegex(fmt::format(" {}(\\.0)? \\([ 0-9.]+%\\): a\n", in_a)));
  EXPECT_THAT(tags, testing::ContainsRegex(fmt::format(" {}(\\.0)? \\([ 0-9.]+%\\): 007\n", in_b)));
}

}  // namespace
}  // namespace regprof::test
