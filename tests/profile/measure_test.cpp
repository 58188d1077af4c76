#include <gtest/gtest.h>

#include "analysis/diff/diff.h"
#include "model/core_event.h"
#include "profile/tree/group_breakdown.h"
#include "query/event_measure.h"
#include "support/sample_maker.h"

namespace regprof {
namespace {

using test::SampleMaker;
using Part = GroupBreakdown::Part;

std::vector<std::string> measure_names(const std::vector<std::string>& events,
                                       const std::vector<std::string>& chosen = {}) {
  SampleMaker maker(BuildOptions{.chosen_events = chosen});
  for (const std::string& event : events) maker.add_event(event, PERF_TYPE_RAW, 0);
  for (std::size_t index = 1; index < maker.info.events.size(); ++index) {
    maker.next.event = &maker.info.events[index];
    maker.add({"main"});
  }
  std::vector<std::string> names;
  for (const ProfileMeasure& measure : sampled_measures(maker.finish())) names.push_back(measure.name);
  return names;
}

EntryId tree_entry(const CallTree& tree, std::string_view name) {
  return static_cast<EntryId>(std::ranges::find(tree.entries, name, &Entry::name) - tree.entries.begin());
}

TEST(CoreEvents, AreOneMeasureInEverySpelling) {
  const std::map<std::vector<std::string>, std::string> expected{
      {{"cpu_atom/cycles/", "cpu_core/cycles/"}, "cycles"},
      {{"cpu_atom/cycles:Pu/", "cpu_core/cycles:Pu/"}, "cycles:Pu"},
      {{"cpu_atom/cycles/Pu", "cpu_core/cycles/Pu", "cpu_lowpower/cycles/Pu"}, "cycles:Pu"},
      {{"cpu_atom/cycles/:u", "cpu_core/cycles/u"}, "cycles:u"},
      {{"cpu_atom/mem-loads,ldlat=30/P", "cpu_core/mem-loads,ldlat=30/P"}, "mem-loads/ldlat=30/P"},
      {{"cpu_atom/event=0x3c,umask=0/u", "cpu_core/event=0x3c,umask=0/u"}, "cpu/event=0x3c,umask=0/u"},
      {{"armv8_cortex_a55/cpu_cycles/", "armv9_cortex_x2/cpu_cycles/"}, "cpu_cycles"},
      {{"armv8_pmuv3_0/cycles/P", "armv8_pmuv3_1/cycles/P"}, "cycles:P"},
      {{"armv7_cortex_a7/cycles/", "armv7_cortex_a15/cycles/"}, "cycles"},
      {{"apple_icestorm_pmu/cycles/", "apple_firestorm_pmu/cycles/"}, "cycles"}};
  for (const auto& [events, name] : expected) EXPECT_EQ(measure_names(events), std::vector{name});
}

TEST(CoreEvents, ThatDifferInMoreOrWouldCountTwiceStayApart) {
  for (const std::vector<std::string>& events :
       std::vector<std::vector<std::string>>{{"cpu_atom/cycles/u", "cpu_core/cycles/k"},
                                             {"cpu_atom/cycles/", "cpu_core/instructions/"},
                                             {"uncore_imc_0/cas_count_read/", "uncore_imc_1/cas_count_read/"},
                                             {"cycles", "cpu_atom/cycles/", "cpu_core/cycles/"},
                                             {"armv8_pmuv3/cycles/"},
                                             {"cpu_core/", "cpu_atom//", "cpu_core/:/x"}}) {
    EXPECT_EQ(measure_names(events), events);
  }
}

TEST(CoreEvents, AreSplitOnlyByAPatternThatNamesAPmu) {
  const std::vector<std::string> events{"cpu_atom/cycles:Pu/", "cpu_core/cycles:Pu/"};
  for (const char* pattern : {"cycles", "cycles:Pu", "cyc*"}) {
    EXPECT_TRUE(event_matches(pattern, events[0])) << pattern;
    EXPECT_EQ(measure_names(events, {pattern}), std::vector<std::string>{"cycles:Pu"}) << pattern;
  }
  for (const char* pattern : {"cpu_atom/cycles/", "cpu_atom/cycles/Pu", "cpu_atom", "cpu_atom/*"}) {
    EXPECT_TRUE(event_matches(pattern, events[0])) << pattern;
    EXPECT_FALSE(event_matches(pattern, events[1])) << pattern;
    EXPECT_EQ(measure_names(events, {pattern}), events) << pattern;
  }
  EXPECT_FALSE(event_matches("cpu_atom/cycles/k", events[0]));
}

TEST(CoreEvents, EachTurnsIntoWallTimeAtItsOwnClockRate) {
  SampleMaker maker;
  const Event& small = maker.add_event("cpu_atom/cycles/", PERF_TYPE_HARDWARE, 0);
  const Event& big = maker.add_event("cpu_core/cycles/", PERF_TYPE_HARDWARE, 0);
  maker.next.event = &small;
  maker.next.weight = 2'000'000;
  maker.add({"at_2_ghz"}, 100);
  maker.next.event = &big;
  maker.next.weight = 5'000'000;
  maker.add({"at_5_ghz"}, 100);
  maker.next.event = &maker.add_waiting_event();
  const Profile profile = maker.add({"sleeps"}).finish();

  const CallTree tree = build_call_tree(profile, main_measure(profile), {});
  ASSERT_EQ(tree.nodes.size(), 4);
  EXPECT_EQ(tree.self_of(1).weight, 100'000'000) << "100 samples at 1,000 Hz";
  EXPECT_EQ(tree.self_of(2).weight, 100'000'000);
}

TEST(CoreEvents, AtUnlikePeriodsAreNotCountedBySamples) {
  SampleMaker maker;
  Event& small = maker.add_event("cpu_atom/cycles/", PERF_TYPE_HARDWARE, 0);
  maker.next.event = &maker.add_event("cpu_core/cycles/", PERF_TYPE_HARDWARE, 0);
  small.attr.sample_freq = 100;
  EXPECT_EQ(main_measure(maker.add({"main"}).finish()).period, 0);
}

TEST(CoreEvents, WorkThatMovedToOtherCoresIsNoChange) {
  const auto run = [](std::uint64_t on_small, std::uint64_t on_big) {
    SampleMaker maker;
    const Event& big = maker.add_event("cpu_core/cycles/", PERF_TYPE_HARDWARE, 0);
    maker.next.event = &maker.add_event("cpu_atom/cycles/", PERF_TYPE_HARDWARE, 0);
    maker.add({"work"}, on_small).next.event = &big;
    return maker.add({"work"}, on_big).finish();
  };
  const ProfileDiff diff = diff_profiles(run(900, 100), run(0, 1000), RunModel::steady);
  EXPECT_EQ(diff.before.total.samples, 1000);
  EXPECT_EQ(diff.after.total.samples, 1000);
  EXPECT_FALSE(diff.functions.at(0).change().is_real);
}

TEST(Group, GivesInstructionsPerCycleOfSelfAndOfTotal) {
  SampleMaker maker;
  const Event& instructions = maker.add_event("instructions:u", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
  maker.next.event = &maker.add_event("cycles:u", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
  maker.next.weight = 1000;
  maker.next.group_members = {{&instructions, 3000}};
  maker.add({"main", "adds", "adds"}, 2);
  maker.next.group_members = {{&instructions, 500}};
  maker.add({"main", "misses"});
  maker.next.group_members = {{&instructions, 0}};
  maker.add({"main", "misses"});
  // As from a merged recording without a group.
  maker.next.group_members = {};
  const Profile profile = maker.add({"main", "adds"}, 10).finish();

  ASSERT_EQ(sampled_measures(profile).size(), 1);
  const CallTree tree = build_call_tree(profile, main_measure(profile), {});
  const GroupBreakdown group(profile, main_measure(profile), tree);
  EXPECT_EQ(group.ipc(tree_entry(tree, "adds"), Part::self), 3.0);
  EXPECT_EQ(group.members().at(0).total[tree_entry(tree, "adds")].weight, 6000) << "recursion counts once";
  EXPECT_EQ(group.ipc(tree_entry(tree, "misses"), Part::self), 0.25);
  EXPECT_EQ(group.ipc(tree_entry(tree, "main"), Part::self), std::nullopt);
  EXPECT_EQ(group.ipc(tree_entry(tree, "main"), Part::total), 6500.0 / 4000);
}

TEST(Group, FindsInstructionsAndCyclesWhereverTheyStand) {
  const auto ipc_of = [](const std::vector<std::pair<std::string, std::uint64_t>>& counts) {
    SampleMaker maker;
    maker.next.event = &maker.add_event(counts[0].first, PERF_TYPE_RAW, 0);
    maker.next.weight = counts[0].second;
    for (const auto& [name, count] : std::span(counts).subspan(1))
      maker.next.group_members.push_back({&maker.add_event(name, PERF_TYPE_RAW, 0), count});
    const Profile profile = maker.add({"main"}).finish();
    const ProfileMeasure leader = main_measure(profile);
    return GroupBreakdown(profile, leader, build_call_tree(profile, leader, {})).ipc(0, Part::total);
  };
  EXPECT_EQ(ipc_of({{"instructions", 60}, {"cpu-cycles", 30}}), 2.0);
  EXPECT_EQ(ipc_of({{"cache-misses", 7}, {"cycles:k", 30}, {"instructions:k", 60}}), 2.0);
  EXPECT_EQ(ipc_of({{"armv8_pmuv3/cpu_cycles/u", 30}, {"armv8_pmuv3/inst_retired/u", 60}}), 2.0);
  EXPECT_EQ(ipc_of({{"cycles", 30}, {"branch-instructions", 60}}), std::nullopt);
  EXPECT_EQ(ipc_of({{"ref-cycles", 30}, {"instructions", 60}}), std::nullopt);
}

}  // namespace
}  // namespace regprof
