#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "analysis/audit/audit.h"
#include "profile/labels.h"
#include "profile/tree/breakdown.h"
#include "profile/tree/call_paths.h"
#include "query/sample_filter.h"
#include "support/sample_maker.h"

namespace regprof {
namespace {

using test::MadeFrame;
using test::MadeStack;
using test::SampleMaker;

Breakdown breakdown_of(const Profile& profile, const TreeOptions& options = {}) {
  return Breakdown(build_call_tree(profile, main_measure(profile), options));
}

EntryId entry_named(const Breakdown& breakdown, std::string_view name) {
  const auto& entries = breakdown.tree.entries;
  return static_cast<EntryId>(std::ranges::find(entries, name, &Entry::name) - entries.begin());
}

const EntrySummary& summary_named(const Breakdown& breakdown, std::string_view name) {
  return breakdown.summaries.at(entry_named(breakdown, name));
}

TEST(ProfileBuilder, RepeatedStacksTakeNoMoreRoom) {
  SampleMaker maker(BuildOptions{});
  for (int round = 0; round < 100; ++round) maker.add({"main", "a"}).add({"main", "b"});
  const Profile profile = maker.finish();
  EXPECT_EQ(profile.stacks.size(), 4);
  ASSERT_EQ(profile.rows.size(), 2);
  EXPECT_EQ(profile.rows[0].amount, (Amount{100, 100 * SampleMaker::kPeriod}));
  EXPECT_TRUE(profile.timeline.empty());
}

TEST(ProfileBuilder, WithoutAddressesMergesOnlyFramesThatReadTheSame) {
  SampleMaker maker(BuildOptions{.addresses = false});
  maker.add({"main", "a"});
  maker.make({"main", "a"});
  for (Frame& frame : maker.next.frames) frame.offset = frame.offset + 100;
  maker.builder.add(maker.next);
  maker.add({"main", MadeFrame::inlining("a", "b")}).add({"main", MadeFrame::inlining("a", "c")});
  maker.add({"main", {"a", Via::frame_pointer}}).add({"main", {"a", Mode::kernel}});
  const Profile profile = maker.finish();
  EXPECT_EQ(profile.frames.size(), 6);
  ASSERT_EQ(profile.rows.size(), 5);
  EXPECT_EQ(profile.rows[0].amount.samples, 2);
}

TEST(ProfileBuilder, MergesByNameThoughStreamsNumberTheirLocationsDifferently) {
  SampleMaker first;
  SampleMaker second;
  first.info.labels = {{"service", "api"}, {"zone", "a"}};
  second.info.labels = {{"service", "api"}, {"zone", "b"}};
  second.info.hostname = "other";
  first.add({"main", "a"}, 3).builder.end_recording({.lost = 2});
  first.builder.begin_recording("second.data", second.info);
  first.builder.add(second.make({"main", "b"}));
  first.builder.add(second.make({"main", "a"}));
  const Profile profile = first.finish({.lost = 5});

  const Breakdown breakdown = breakdown_of(profile);
  EXPECT_EQ(summary_named(breakdown, "a").self.samples, 4);
  EXPECT_EQ(summary_named(breakdown, "b").self.samples, 1);
  EXPECT_EQ(profile.events.size(), 1);
  EXPECT_EQ(profile.threads.size(), 2) << "one tid on two machines is two threads";
  EXPECT_EQ(profile.totals.lost, 7);
  EXPECT_EQ(joined_recording_labels(profile),
            (std::map<std::string, std::string>{{"service", "api"}, {"zone", "a,b"}}));
}

TEST(ProfileBuilder, TwoBuildsAtOnePathKeepTheirOwnLines) {
  SampleMaker maker;
  maker.add({"main"});
  Location rebuilt = *maker.next.locations[0];
  rebuilt.id = 1;
  rebuilt.chain[0].line = 99;
  maker.next.locations[0] = &rebuilt;
  maker.builder.add(maker.next);
  const Profile profile = maker.add({"main"}).finish();
  EXPECT_EQ(summary_named(breakdown_of(profile, {Grouping::line}), "app.c:1").self.samples, 2);
  EXPECT_EQ(summary_named(breakdown_of(profile, {Grouping::line}), "app.c:99").self.samples, 1);
  EXPECT_EQ(summary_named(breakdown_of(profile), "main").self.samples, 3);
}

TEST(ProfileBuilder, HugeWeightsDoNotWrap) {
  SampleMaker maker;
  maker.next.weight = UINT64_MAX - 1;
  EXPECT_EQ(maker.add({"main"}, 3).finish().events[0].total.weight, UINT64_MAX);
}

TEST(Measure, UnlikeUnitsStayApart) {
  SampleMaker maker;
  maker.add({"main"}, 2);
  maker.next.event = &maker.add_event("page-faults:u", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
  maker.next.weight = 50;
  const Profile profile = maker.add({"main"}).finish();
  const std::vector<ProfileMeasure> measures = sampled_measures(profile);
  ASSERT_EQ(measures.size(), 2);
  EXPECT_EQ(measures[0].format(measures[0].total.weight), "2 ms");
  EXPECT_EQ(measures[1].format(measures[1].total.weight), "50 page-faults");
  EXPECT_EQ(measures[1].period, 0);
  EXPECT_FALSE(wall_time_measure(profile));
}

TEST(Measure, WallTimeTurnsCyclesIntoTimeByTheirFrequency) {
  SampleMaker maker;
  maker.next.event = &maker.add_event("cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
  maker.next.weight = 3'000'000;
  maker.add({"main", "work"}, 500);
  maker.next.event = &maker.add_waiting_event();
  maker.next.weight = 1'500'000'000;
  const Profile profile = maker.add({"main", "poll", {"schedule", Mode::kernel}}).finish();

  EXPECT_EQ(main_measure(profile).total.weight, 2'000'000'000);
  const Breakdown breakdown = breakdown_of(profile, {.charge_waits_to_user = true});
  EXPECT_EQ(summary_named(breakdown, "poll").waiting, 1'500'000'000);
  EXPECT_EQ(summary_named(breakdown, "work").self.weight, 500'000'000);
}

TEST(Breakdown, EqualsCountingEachSampleByHand) {
  std::mt19937 random(1);
  const std::vector<std::string> names{"a", "b", "c", "d"};
  std::map<std::string, std::uint64_t> self;
  std::map<std::string, std::uint64_t> total;
  std::map<std::pair<std::string, std::string>, std::uint64_t> calls;
  SampleMaker maker;
  for (int sample = 0; sample < 1000; ++sample) {
    std::vector<std::string> stack(1 + random() % 7);
    for (std::string& name : stack) name = names[random() % names.size()];
    maker.next.stack_end = random() % 4 == 0 ? StackEnd::truncated : StackEnd::root;
    maker.next.origin.tid = static_cast<std::uint32_t>(random() % 3);
    maker.add(MadeStack(stack.begin(), stack.end()));

    ++self[stack.back()];
    for (const std::string& name : std::set(stack.begin(), stack.end())) ++total[name];
    if (maker.next.stack_end == StackEnd::truncated) stack.insert(stack.begin(), "[truncated]");
    std::set<std::pair<std::string, std::string>> edges;
    for (std::size_t at = 1; at < stack.size(); ++at) {
      if (stack[at - 1] != stack[at]) edges.emplace(stack[at - 1], stack[at]);
    }
    for (const auto& edge : edges) ++calls[edge];
  }

  const Breakdown breakdown = breakdown_of(maker.finish());
  decltype(calls) found;
  for (const std::string& name : names) {
    const EntrySummary& summary = summary_named(breakdown, name);
    EXPECT_EQ(summary.self.samples, self[name]);
    EXPECT_EQ(summary.total.samples, total[name]);
    for (const Neighbour& caller : summary.callers) {
      found[{breakdown.tree.entries[caller.entry].name, name}] = caller.amount.samples;
    }
  }
  EXPECT_EQ(found, calls);
}

TEST(Breakdown, KnowsWhatWasInlinedGuessedAndCorrected) {
  SampleMaker maker;
  maker.add({"main", {"jitted", Via::frame_pointer}, MadeFrame::inlining("holder", "helper")}, 3)
      .add({"main", "jitted"});
  maker.next.notes.add(Note::skid);
  const Breakdown breakdown = breakdown_of(maker.add({"main", "enters_kernel"}, 2).finish());
  EXPECT_TRUE(summary_named(breakdown, "helper").is_always_inlined());
  EXPECT_FALSE(summary_named(breakdown, "holder").is_always_inlined());
  EXPECT_EQ(summary_named(breakdown, "holder").self.samples, 0);
  EXPECT_EQ(summary_named(breakdown, "jitted").guessed, 3);
  EXPECT_FALSE(summary_named(breakdown, "main").is_mostly_guessed());
  EXPECT_TRUE(summary_named(breakdown, "enters_kernel").is_mostly_corrected());
  EXPECT_FALSE(summary_named(breakdown, "main").is_mostly_corrected());
}

TEST(Breakdown, AProcessThatExecsItsNamesakeThroughAShimHasThatName) {
  SampleMaker maker;
  maker.next.comm = "python3";
  maker.add({"shell"});
  maker.next.comm = "shim";
  maker.add({"shell"});
  maker.next.comm = "python3";
  const Profile profile = maker.add({"interpreter"}, 5).finish();
  EXPECT_EQ(summary_named(breakdown_of(profile, {Grouping::process}), "python3").self.samples, 7);
}

TEST(Breakdown, ARenamedThreadIsOneRowUnderItsLastName) {
  SampleMaker maker;
  maker.add({"main"}, 2);
  maker.next.comm = "renamed";
  maker.add({"main"});
  maker.next.origin.tid = 8;
  maker.next.comm = "worker";
  const Profile profile = maker.add({"main"}).finish();
  EXPECT_EQ(summary_named(breakdown_of(profile, {Grouping::thread}), "renamed").self.samples, 3);
  EXPECT_EQ(summary_named(breakdown_of(profile, {Grouping::process}), "renamed").self.samples, 4);
}

TEST(CallPaths, FoldRecursionBranchWhereCallersDifferAndEndAtMain) {
  SampleMaker maker;
  maker.add({"_start", "main", "sort", "sort", "sort", "compare", "leaf"}, 4);
  maker.add({"_start", "main", "sort", "compare", "leaf"}, 2).add({"_start", "main", "leaf"}, 3);
  const Breakdown breakdown = breakdown_of(maker.finish());
  std::vector<std::string> lines;
  for (const CallPath& path : callers_of_self(breakdown.tree, entry_named(breakdown, "leaf"), {})) {
    std::string& line = lines.emplace_back(std::to_string(path.weight / SampleMaker::kPeriod));
    for (const EntryId step : path.steps) line += " " + breakdown.tree.entries[step].name;
  }
  EXPECT_EQ(lines, (std::vector<std::string>{"6 compare sort main", "3 main"}));
}

TEST(SampleFilter, EachFieldChoosesItsSamples) {
  SampleMaker maker;
  const Sample& sample = maker.make({"main", MadeFrame::inlining("holder", "helper"), "leaf"});
  const auto accepts = [&](const FilterSpec& spec) { return SampleFilter(spec).accepts(sample); };
  EXPECT_TRUE(accepts({.pids = {{1, 1}, {5, 9}}, .comms = {"a*"}, .events = {"cpu-clock"}, .functions = {"helper"}}));
  EXPECT_FALSE(accepts({.pids = {{8, 9}}}));
  EXPECT_FALSE(accepts({.tids = {{8, 9}}}));
  EXPECT_FALSE(accepts({.cpus = {{1, 3}}}));
  EXPECT_FALSE(accepts({.times = {{0, 1'000'000'000}}}));
  EXPECT_FALSE(accepts({.comms = {"ap"}}));
  EXPECT_FALSE(accepts({.events = {"cpu"}}));
  EXPECT_FALSE(accepts({.functions = {"help"}}));
  EXPECT_FALSE(accepts({.keep_running = false}));
  maker.next.origin.cpu.reset();
  EXPECT_FALSE(accepts({.cpus = {{0, 0}}})) << "an unknown CPU is not CPU 0";
}

TEST(SampleFilter, ElapsedTimeCountsFromTheFirstSampleEvenIfThatIsLeftOut) {
  SampleMaker maker;
  SampleFilter filter({.elapsed = Interval{2'000'000, 4'000'000}, .functions = {"late"}});
  std::string kept;
  for (int index = 0; index < 7; ++index)
    kept += filter.accepts(maker.make({index < 3 ? "early" : "late"})) ? 'x' : '.';
  EXPECT_EQ(kept, "...xx..");
}

TEST(Audit, ACleanRecordingHasNoFindings) {
  const Audit audit = audit_profile(SampleMaker().add({"main"}, 200).finish());
  EXPECT_EQ(audit.verdict, Verdict::good);
  EXPECT_TRUE(audit.findings.empty());
}

TEST(Audit, NamesTheFunctionWhereStacksBreak) {
  SampleMaker maker;
  maker.add({"main"}, 150);
  maker.next.stack_end = StackEnd::truncated;
  const Profile profile = maker.add({MadeFrame::inlining("recurse", "helper"), "leaf"}, 50).finish();
  const Audit audit = audit_profile(profile);
  EXPECT_EQ(audit.verdict, Verdict::poor);
  ASSERT_EQ(audit.break_sites.size(), 1);
  EXPECT_EQ(profile.functions[audit.break_sites[0].function].name, "recurse");
  EXPECT_EQ(audit.findings.at(0).samples, 50);
  EXPECT_TRUE(audit.findings.at(0).needs_new_recording);
}

TEST(Audit, JudgesEachMeasureByItsOwnWeight) {
  SampleMaker maker;
  maker.add({"main"}, 2000);
  maker.next.event = &maker.add_waiting_event();
  maker.next.weight = 100'000;
  maker.add({"main", {"schedule", Mode::kernel}}, 1000);
  maker.next.weight = 100'000'000;
  maker.next.stack_end = StackEnd::truncated;
  const Audit audit = audit_profile(maker.add({"waiter", {"schedule", Mode::kernel}}).finish());
  EXPECT_EQ(audit.verdict, Verdict::poor);
  EXPECT_EQ(audit.measures.at(0).verdict, Verdict::good);
  EXPECT_EQ(audit.measures.at(1).verdict, Verdict::poor);
  EXPECT_EQ(audit.findings.at(0).share.of, "off-cpu");
  EXPECT_EQ(audit.findings.at(0).share.fraction(), 0.5);
}

TEST(Audit, ManySamplesAreFewIfAHandfulHaveAllTheWeight) {
  SampleMaker maker;
  maker.next.event = &maker.add_event("cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
  maker.add({"work"}, 10);
  maker.next.weight = 1;
  EXPECT_EQ(audit_profile(maker.add({"start"}, 300).finish()).findings.at(0).kind, "few-samples");
}

TEST(Audit, SaysThatTheKernelHasLoweredItsRateLimit) {
  SampleMaker maker;
  maker.info.capture = {.first_rate_limit = 100'000, .last_rate_limit = 63'000};
  const Finding finding = audit_profile(maker.add({"main"}, 200).finish()).findings.at(0);
  EXPECT_EQ(finding.kind, "rate-limit-lowered");
  EXPECT_NE(finding.remedy.find("perf_event_max_sample_rate=100000"), std::string::npos);
}

TEST(Audit, AMissingBinaryNeedsANewRecordingOnlyIfTheStackBytesAreGone) {
  for (const bool has_bytes : {false, true}) {
    SampleMaker maker;
    if (has_bytes) maker.info.events[0].attr.sample_type |= PERF_SAMPLE_STACK_USER;
    maker.info.events[0].attr.sample_stack_user = 8192;
    maker.next.stack_end = StackEnd::missing_binary;
    const Finding finding = audit_profile(maker.add({"f"}, 200).finish()).findings.at(0);
    EXPECT_EQ(finding.needs_new_recording, !has_bytes);
    EXPECT_EQ(finding.remedy.find("--sysroot") != std::string::npos, has_bytes);
  }
}

TEST(Audit, EveryFaultHasAFindingWithARemedy) {
  SampleMaker maker;
  maker.add({{"caller", Via::frame_pointer}, ""}, 100);
  std::set<std::string> expected{"guessed", "no-symbols", "lost", "throttled", "skipped-guests"};
  for (std::size_t end = 1; end < kStackEndNames.size(); ++end) {
    maker.next.stack_end = static_cast<StackEnd>(end);
    maker.next.notes.add(static_cast<Note>(end % kNoteNames.size()));
    maker.add({"f"});
    expected.insert({std::string(kStackEndNames[end]), std::string(kNoteNames[end % kNoteNames.size()])});
  }
  expected.erase("exact-ip");
  std::set<std::string> kinds;
  for (const Finding& finding : audit_profile(maker.finish({1, 1, 1})).findings) {
    kinds.insert(finding.kind);
    EXPECT_TRUE(finding.remedy.ends_with('.')) << finding.kind;
  }
  EXPECT_EQ(kinds, expected);
}

}  // namespace
}  // namespace regprof
