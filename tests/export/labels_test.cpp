// Labels that differ from sample to sample, in `top`, `diff` and the tables.

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "export/flame_graph.h"
#include "export/folded.h"
#include "report/diff_report.h"
#include "report/report.h"
#include "report/top_screen.h"
#include "support/sample_maker.h"
#include "terminal/text_width.h"

namespace regprof {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

struct Query {
  std::optional<std::string> text;
  std::uint64_t samples = 1;
  const char* function = "scan";
};

/// The queries take turns in one thread.
Profile profile_of(const std::vector<Query>& queries) {
  test::SampleMaker maker;
  for (std::uint64_t turn = 0; turn < std::ranges::max(queries, {}, &Query::samples).samples; ++turn) {
    for (const Query& query : queries) {
      const Label label{"query", query.text ? std::string_view(*query.text) : ""};
      maker.next.labels = {&label, query.text ? 1U : 0U};
      if (turn < query.samples) maker.add({"main", query.function});
    }
  }
  return maker.finish();
}

/// The rows of `report --by label:query`, each from its third column on.
std::vector<std::string> listed_values(const Profile& profile, std::size_t width) {
  Sink out;
  TextPage page(out, width, false);
  write_report_text(profile, sampled_measures(profile), {.grouping = Grouping::label, .label_key = "query"}, page);
  std::vector<std::string> values;
  for (const std::string_view line : split(out.text(), '\n')) {
    EXPECT_LE(display_width(line), width);
    if (const std::size_t unit = line.find(" ms  "); unit != std::string::npos)
      values.emplace_back(line.substr(unit + 5));
  }
  return values;
}

TEST(LabelValues, AreVisibleAndOnOneLineInATable) {
  const Profile profile = profile_of({{"SELECT a,\n       b\r\n\tFROM t\n", 7},
                                      {"", 6},
                                      {"[no label]", 5},
                                      {"abc\xe2\x80\xae"
                                       "def",
                                       4},
                                      {"\033[2J\xff", 3},
                                      {"'two  spaces'", 2},
                                      {std::nullopt, 1}});
  EXPECT_THAT(listed_values(profile, 80), ElementsAre("SELECT a, b FROM t", "\"\"", "\"[no label]\"", "abc\\u202edef",
                                                      "\\x1b[2J\xef\xbf\xbd", "'two  spaces'", "[no label]"));
}

TEST(LabelValues, ThatAreCutKeepWhatTellsThemApart) {
  std::string start = "SELECT ";
  while (start.size() < 700) start += "größe, 名前, ";
  const std::string end(200, 'x');
  const Profile profile = profile_of({{start + "FROM orders " + end, 4},
                                      {start + "FROM users WHERE id = 1", 3},
                                      {start + "FROM users WHERE id = 2", 2},
                                      {"UPDATE " + end, 1}});
  EXPECT_THAT(listed_values(profile, 80),
              ElementsAre(AllOf(StartsWith("SELECT größe"), HasSubstr("FROM orders"), EndsWith("x…")),
                          EndsWith("id = 1"), EndsWith("id = 2"), AllOf(StartsWith("UPDATE xxx"), EndsWith("x…"))));
  for (std::size_t width = 30; width < 120; ++width) {
    for (const std::string& value : listed_values(profile, width)) EXPECT_EQ(value, valid_utf8(value));
  }
}

TEST(LabelValues, NeverCrowdOutTheRowWithoutTheLabel) {
  std::vector<Query> queries{{std::nullopt, 1}};
  for (int query = 0; query < 40; ++query) queries.push_back({std::to_string(query), 2});
  const std::vector<std::string> values = listed_values(profile_of(queries), 80);
  EXPECT_LT(values.size(), 40);
  EXPECT_EQ(values.back(), "[no label]");
}

TEST(LabelValues, AreOneFrameAtTheRootOfFoldedStacks) {
  const Profile profile = profile_of({{"#a; b\nc = 1", 3}, {"", 2, "sort"}, {std::nullopt, 1}});
  Sink out;
  write_folded(profile, main_measure(profile), FoldedCount::samples, out, "query");
  EXPECT_EQ(out.text(), "\"\";app;main;sort 2\n_a: b c = 1;app;main;scan 3\n[no label];app;main;scan 1\n");
}

TEST(LabelValues, AreComparedByDiff) {
  const Profile before = profile_of({{"same", 2000}, {"slow\n", 1000}, {"[no label]", 500}, {std::nullopt, 300}});
  const Profile after = profile_of({{"same", 2000}, {"slow\n", 2000}, {"[no label]", 500}, {std::nullopt, 301}});
  const ProfileDiff diff = diff_runs({&before, 1}, {&after, 1}, RunModel::steady, {"query"});
  Sink out;
  write_diff_json(diff, {}, out);
  const auto json = nlohmann::json::parse(out.text());
  EXPECT_EQ(json["by"], "label:query");
  std::map<nlohmann::json, std::pair<std::string, int>> found;
  for (const auto& row : json["values"]) found[row["value"]] = {row["verdict"], row["self"]["new_samples"]};
  EXPECT_EQ(found, (decltype(found){{"slow\n", {"slower", 2000}},
                                    {"same", {"noise", 2000}},
                                    {"[no label]", {"noise", 500}},
                                    {nullptr, {"noise", 301}}}));

  Sink text;
  TextPage page(text, 100, false);
  write_diff_text(diff, {}, page);
  EXPECT_THAT(text.text(), AllOf(HasSubstr("  query\n+100.0%"), HasSubstr("  slow\n"),
                                 HasSubstr("Without the label query: 300 of the old samples and 301 of the new")));
  Sink picture;
  write_diff_flame_graph(diff, "", picture);
  EXPECT_THAT(picture.text(), HasSubstr("<title>scan&#10;2.00 s, 2,000 samples, 41.7%, was 1.00 s, +100.0%</title>"));
}

TEST(LabelValues, AreRowsOfTopThatOpenToTheirFunctions) {
  const Profile profile = profile_of({{"SELECT 1", 5, "scan"}, {"UPDATE t", 3, "write"}, {std::nullopt, 2, "idle"}});
  TopScreen screen(profile, "query");
  screen.update(profile.rows, "now");
  const auto after_typing = [&](std::string_view keys, std::size_t line) {
    while (!keys.empty()) {
      if (screen.press(take_key(keys))) screen.update(profile.rows, "now");
    }
    return screen.draw({}, 100, 8).at(line).text;
  };
  EXPECT_THAT(after_typing("", 0), HasSubstr("20.0% without the label"));
  EXPECT_THAT(after_typing("", 2), AllOf(StartsWith("50.0%"), EndsWith("SELECT 1")));
  EXPECT_THAT(after_typing("", 4), AllOf(StartsWith("20.0%"), EndsWith("[no label]")));
  EXPECT_THAT(after_typing("j\r", 2), AllOf(StartsWith("100.0%"), EndsWith("write")));
  EXPECT_THAT(after_typing("", 0), EndsWith("only query=UPDATE t"));
  EXPECT_EQ(after_typing("\r", 1), "Callers of write");
  EXPECT_THAT(after_typing("\033[D\033[Dj\r", 2), EndsWith("idle")) << "going back keeps the selection";
  EXPECT_THAT(after_typing("\033[D/upd\r", 2), EndsWith("UPDATE t"));
  EXPECT_THAT(after_typing("l", 2), AllOf(StartsWith(" 50.0%"), EndsWith("scan")));
  EXPECT_THAT(after_typing("l", 2), EndsWith("SELECT 1"));
}

}  // namespace
}  // namespace regprof
