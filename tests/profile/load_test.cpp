#include <gtest/gtest.h>

#include "attribute/stored/stored_sample.h"
#include "perfdata/write/recording_writer.h"
#include "profile/build/profile_builder.h"
#include "profile/labels.h"
#include "profile/load/load_profile.h"
#include "support/paths.h"
#include "support/sample_maker.h"

namespace regprof {
namespace {

Profile load_shared(const std::vector<std::string>& names, const FilterSpec& filter, const LoadOptions& options) {
  Sources sources;
  for (const std::string& name : names) sources.paths.push_back(test::data_path("recordings/" + name + "/perf.data"));
  sources.stream.search.sysroot = test::data_path("recordings/arm64/sysroot");
  Diagnostics diagnostics;
  return load_profile(sources, filter, options, diagnostics);
}

TEST(MergeProfiles, EqualsLoadingBoth) {
  REQUIRE_TEST_DATA();
  const FilterSpec filter{.elapsed = Interval{10'000'000, UINT64_MAX}};
  for (const LoadOptions& options : {LoadOptions{.timeline = true}, LoadOptions{.lines = false}}) {
    for (const char* other : {"arm64", "arm64-signal-8k", "arm64-skid", "arm64-kvm-guest"}) {
      const Profile first = load_shared({"arm64"}, filter, options);
      const Profile second = load_shared({other}, filter, options);
      const Profile both = load_shared({"arm64", other}, filter, options);
      ASSERT_GT(first.counts.samples, 0);
      ASSERT_GT(both.counts.samples, first.counts.samples);
      EXPECT_TRUE(merge_profiles(first, second) == both) << other;
    }
  }
}

TEST(MergeProfiles, KeepsOnlyTheDetailThatBothHave) {
  const Profile timed = test::SampleMaker().add({"main", "a"}, 2).finish();
  const Profile plain =
      test::SampleMaker(BuildOptions{.addresses = false}).add({"main", "b"}).add({"main", "a"}).finish();
  const Profile merged = merge_profiles(timed, plain);
  EXPECT_FALSE(merged.has_addresses);
  EXPECT_TRUE(merged.timeline.empty());
  ASSERT_EQ(merged.rows.size(), 2);
  EXPECT_EQ(merged.rows[0].amount.samples, 3);
}

TEST(LoadProfile, FiltersAndSumsByTheLabelsOfEachSampleInAFile) {
  const test::TempDir folder;
  Event event{.name = "cycles"};
  event.attr.size = sizeof event.attr;
  const RecordingInfo info{.events = {event}, .regprof_format = 2, .labels = {{"zone", "a"}}};
  RecordingWriter writer(OutputFile(folder / "labels.data", OutputFile::Kind::recording), info);
  SampleStorer storer;
  for (const std::string_view query : {"SELECT 1", "UPDATE t", "", "SELECT 2", "SELECT 1"}) {
    Attribution sample{.mode = Mode::user};
    if (!query.empty()) sample.own_labels.push_back({"query", query});
    writer.write({.event = &info.events[0], .body = storer.store({}, sample, info.events[0], Abi::x86_64)});
  }
  writer.finish(info);

  Diagnostics diagnostics;
  const Profile profile = load_profile({.paths = {folder / "labels.data"}},
                                       {.labels = {{"query", {"SELECT*"}}, {"zone", {"a"}}}}, {}, diagnostics);
  std::map<std::string_view, std::uint64_t> samples;
  for (const ProfileRow& row : profile.rows)
    samples[label_value(profile, row.labels, "query").value()] += row.amount.samples;
  EXPECT_EQ(samples, (std::map<std::string_view, std::uint64_t>{{"SELECT 1", 2}, {"SELECT 2", 1}}));
  EXPECT_EQ(profile.counts.filtered_out, 2);
}

}  // namespace
}  // namespace regprof
