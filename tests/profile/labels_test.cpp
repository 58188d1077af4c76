#include "profile/labels.h"

#include <gmock/gmock.h>

#include <random>

#include "profile/tree/call_tree.h"
#include "query/sample_filter.h"
#include "support/binaries.h"
#include "support/sample_maker.h"

namespace regprof {
namespace {

using LabelCounts = std::map<std::string, std::uint64_t>;

LabelCounts samples_by_label(const Profile& profile, const std::string& key) {
  const CallTree tree =
      build_call_tree(profile, main_measure(profile), {.grouping = Grouping::label, .label_key = key});
  LabelCounts counts;
  for (NodeId id = 1; id < tree.nodes.size(); ++id) counts[tree.entry_of(id).name] += tree.self_of(id).samples;
  return counts;
}

TEST(Labels, EachSampleKeepsItsOwnThroughSummingAndMerging) {
  constexpr std::array<std::string_view, 4> kValues{"a", "a,b", "", "SELECT *"};
  std::mt19937 random(1);
  std::map<std::string, LabelCounts> expected;
  const auto make_profile = [&] {
    test::SampleMaker maker(BuildOptions{.addresses = false});
    const Event& member = maker.add_event("instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    maker.next.group_members = {{&member, 3}};
    for (int sample = 0; sample < 500; ++sample) {
      std::vector<Label> labels;
      for (const char* key : {"query", "zone"}) {
        const std::size_t choice = random() % (kValues.size() + 1);
        if (choice < kValues.size()) labels.push_back({key, kValues.at(choice)});
        ++expected[key][std::string(choice < kValues.size() ? kValues.at(choice) : "[no label]")];
      }
      maker.next.labels = labels;
      maker.next.origin.tid = static_cast<std::uint32_t>(random() % 2);
      maker.add({"main", random() % 2 == 0 ? "f" : "g"});
    }
    return maker.finish();
  };
  const Profile first = make_profile();
  const Profile merged = merge_profiles(first, make_profile());

  EXPECT_EQ(samples_by_label(merged, "query"), expected["query"]);
  EXPECT_EQ(samples_by_label(merged, "zone"), expected["zone"]);
  EXPECT_EQ(merged.labels.size(), 2 * kValues.size());
  EXPECT_LE(merged.rows.size(), 25 * 2 * 2) << "label sets, threads and stacks";
  for (const MemberCount& count : merged.member_counts) {
    EXPECT_EQ(count.amount.weight, 3 * merged.rows[count.row].amount.samples);
  }
}

TEST(Labels, AValueThatReadsLikeNoLabelIsStillAValue) {
  test::SampleMaker maker;
  const std::vector<Label> labels{{"key", "[no label]"}};
  maker.add({"main"}).next.labels = labels;
  const Profile profile = maker.add({"main"}).finish();
  EXPECT_EQ(
      build_call_tree(profile, main_measure(profile), {.grouping = Grouping::label, .label_key = "key"}).nodes.size(),
      3);
}

TEST(LabelFilter, NeedsEveryKeyAndAnyOfItsValues) {
  const std::vector<Label> labels{{"empty", ""}, {"query", "SELECT 1"}, {"zone", "a"}};
  const auto accepts = [&](const LabelPatterns& patterns) { return LabelFilter(patterns).accepts(labels); };
  EXPECT_TRUE(accepts({{"query", {"SELECT*"}}, {"zone", {"b", "a"}}}));
  EXPECT_TRUE(accepts({{"empty", {""}}, {"zone", {"*"}}}));
  EXPECT_FALSE(accepts({{"query", {"SELECT"}}}));
  EXPECT_FALSE(accepts({{"query", {"SELECT*"}}, {"zone", {"b"}}}));
  EXPECT_FALSE(accepts({{"host", {"*"}}}));
}

TEST(LabelFilter, OfManyValuesNamesTheNearest) {
  LabelFilter filter(LabelPatterns{{"user", {"alcie"}}});
  for (const char* name : {"1", "2", "3", "4", "5", "6", "7", "8", "9", "alice"}) {
    EXPECT_FALSE(filter.accepts(std::vector<Label>{{"user", name}}));
  }
  test::Messages messages;
  filter.finish(messages.diagnostics);
  EXPECT_THAT(messages.text, testing::HasSubstr("values 'alice' and others"));
}

TEST(LabelFilter, DoesNotBlameALabelForAnotherFilter) {
  test::SampleMaker maker;
  const std::vector<Label> labels{{"zone", "a"}};
  maker.next.labels = labels;
  SampleFilter filter({.pids = {{1, 1}}, .labels = {{"zone", {"a"}}}});
  EXPECT_FALSE(filter.accepts(maker.make({"main"})));
  test::Messages messages;
  filter.finish(messages.diagnostics);
  EXPECT_EQ(messages.text, "");
}

}  // namespace
}  // namespace regprof
