#include "profile/load/filter_profile.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "support/binaries.h"
#include "support/sample_maker.h"

namespace regprof {
namespace {

Profile load_fixture(const std::string& name, const FilterSpec& filter) {
  const test::TempDir empty;
  Sources sources{.paths = {test::source_path("tests/fixtures/" + name + ".data")}};
  sources.stream.search.sysroot = empty.path();
  Diagnostics diagnostics;
  return load_profile(sources, filter, {}, diagnostics);
}

/// Every row, in words that do not depend on the order of the tables.
std::multiset<std::string> rows_in_words(const Profile& profile) {
  std::multiset<std::string> rows;
  for (const ProfileRow& row : profile.rows) {
    std::string text = fmt::format("{} {} {} {}", profile.events[row.event].name, profile.threads[row.thread].comm,
                                   row.amount.samples, row.amount.weight);
    for (const LabelId label : profile.label_sets[row.labels]) text += " " + profile.labels[label].value;
    profile.for_each_frame(row.stack, [&](FrameId frame) {
      for (const SourceLine& line : profile.chain(frame)) {
        const ProfileFunction& function = profile.functions[line.function];
        text +=
            fmt::format(";{} {} {}", function.name, profile.modules[function.module].path, profile.files[line.file]);
      }
    });
    rows.insert(text);
  }
  return rows;
}

TEST(FilterProfile, KeepsWhatFilteringTheSamplesKeeps) {
  const Profile waits = load_fixture("format-1/waits", {});
  const std::uint64_t tid = waits.threads.back().tid.value();
  const std::vector<std::pair<std::string, FilterSpec>> cases{
      {"format-1/waits", {.tids = {{tid, tid}}}},
      {"format-1/waits", {.keep_running = false}},
      {"format-1/waits", {.keep_waiting = false}},
      {"format-1/events", {.events = {"cpu-clock"}}},
      {"format-2/mixed", {.modules = {"*kernel*"}}},
      {"format-1", {.functions = {"leaf_*"}}},
      {"format-2/timed", {.labels = {{"wait", {"sleep"}}}}},
      {"format-2/timed", {.dropped_waits = {WaitReason::sleep}}},
  };
  for (std::size_t index = 0; index < cases.size(); ++index) {
    SCOPED_TRACE(index);
    const auto& [name, filter] = cases[index];
    const Profile expected = load_fixture(name, filter);
    ASSERT_GT(expected.counts.samples, 0);
    ASSERT_GT(expected.counts.filtered_out, 0);
    Diagnostics diagnostics;
    const Profile filtered = filter_profile(load_fixture(name, {}), filter, diagnostics);
    EXPECT_EQ(rows_in_words(filtered), rows_in_words(expected));
    EXPECT_EQ(filtered.counts.samples, expected.counts.samples);
    EXPECT_EQ(filtered.counts.filtered_out, expected.counts.filtered_out);
    EXPECT_EQ(filtered.counts.stack_ends, expected.counts.stack_ends);
    EXPECT_EQ(filtered.functions.size(), expected.functions.size());
    EXPECT_EQ(filtered.threads.size(), expected.threads.size());
    EXPECT_EQ(filtered.labels.size(), expected.labels.size());
    for (EventId id = 0; id < expected.events.size(); ++id)
      EXPECT_EQ(filtered.events[id].total, expected.events[id].total);
  }
}

TEST(FilterProfile, FindsInlinedFunctions) {
  const Profile profile =
      test::SampleMaker().add({"main", test::MadeFrame::inlining("outer", "inner")}, 3).add({"main"}, 4).finish();
  Diagnostics diagnostics;
  EXPECT_EQ(filter_profile(profile, {.functions = {"inner"}}, diagnostics).counts.samples, 3);
}

TEST(FilterProfile, RefusesWhatSumsCannotAnswer) {
  const Profile profile = test::SampleMaker().add({"main"}).finish();
  Diagnostics diagnostics;
  const auto refuses = [&](const FilterSpec& filter, const std::string& words) {
    EXPECT_THAT([&] { std::ignore = filter_profile(profile, filter, diagnostics); },
                testing::ThrowsMessage<UsageError>(testing::HasSubstr(words)));
  };
  refuses({.cpus = {{0, 0}}}, "--cpu needs each sample's CPU, and made.data holds only sums");
  refuses({.elapsed = Interval{}}, "--from");
  refuses({.where = {Expression::parse("arg1 > 1")}}, "--where");
  refuses({.labels = {{"zone", {"a"}}}}, "no sample has the label 'zone'");
}

}  // namespace
}  // namespace regprof
