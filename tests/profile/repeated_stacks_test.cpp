#include <gmock/gmock.h>

#include "attribute/stored/stored_sample.h"
#include "perfdata/write/recording_writer.h"
#include "profile/load/load_profile.h"
#include "support/paths.h"

namespace regprof {
namespace {

struct CountedLoad {
  Profile profile;
  std::uint64_t samples_without_frames = 0;
};

CountedLoad load_counting(const std::string& path, bool needs_stacks, LoadOptions options = {},
                          const FilterSpec& filter = {}) {
  CountedLoad loaded;
  options.on_sample = [&](const Sample& sample, const Profile&, std::uint32_t) {
    loaded.samples_without_frames += sample.frames.empty() ? 1U : 0U;
  };
  options.on_sample_needs_stacks = needs_stacks;
  Diagnostics diagnostics;
  loaded.profile = load_profile({{path}}, filter, options, diagnostics);
  return loaded;
}

TEST(RepeatedStacks, AreSkippedWithoutChangingTheProfile) {
  std::uint64_t skipped = 0;
  for (const std::string name : {"mixed", "timed", "heap", "unsampled"}) {
    const std::string path = test::source_path("tests/fixtures/format-2/" + name + ".data");
    for (const LoadOptions& options : {LoadOptions{.timeline = true}, LoadOptions{.lines = false}}) {
      for (const FilterSpec& filter : {FilterSpec{}, FilterSpec{.elapsed = Interval{10'000'000, UINT64_MAX}}}) {
        const CountedLoad plain = load_counting(path, true, options, filter);
        const CountedLoad quick = load_counting(path, false, options, filter);
        EXPECT_TRUE(plain.profile == quick.profile) << name;
        skipped += quick.samples_without_frames - plain.samples_without_frames;
      }
    }
  }
  EXPECT_GT(skipped, 100);
}

TEST(RepeatedStacks, AreNotSkippedForAFilterThatLooksAtThem) {
  const std::string path = test::source_path("tests/fixtures/format-2/mixed.data");
  for (const FilterSpec& filter : {FilterSpec{.functions = {"*"}}, FilterSpec{.roots = {"*"}}}) {
    const Profile plain = load_counting(path, true, {}, filter).profile;
    EXPECT_GT(plain.counts.samples, 0);
    EXPECT_TRUE(load_counting(path, false, {}, filter).profile == plain);
  }
}

TEST(RepeatedStacks, AreNewOnceTheirAddressesMeanOtherCode) {
  const test::TempDir folder;
  Event event{.name = "cycles"};
  event.attr.size = sizeof event.attr;
  event.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN;
  const RecordingInfo info{.events = {event}, .regprof_format = 2};
  RecordingWriter writer(OutputFile(folder / "r.data", OutputFile::Kind::recording), info);
  SampleStorer storer;
  const auto map = [&](std::uint32_t pid, std::string_view path) {
    writer.write({.body = MmapRecord{.pid = pid, .tid = pid, .range = {{0x1000}, {0x2000}}, .path = path}});
  };
  const auto sample = [&](std::uint32_t pid, int count) {
    const Attribution found{.ip = Address{0x1010}, .mode = Mode::user, .frames = {{.address = {0x1010}}}};
    while (count-- > 0)
      writer.write({.event = &info.events[0],
                    .body = storer.store({.pid = pid, .tid = pid}, found, info.events[0], Abi::x86_64)});
  };
  map(1, "/nowhere/first");
  map(2, "/nowhere/other");
  sample(1, 2);
  sample(2, 3);
  map(1, "/nowhere/second");
  sample(1, 4);
  writer.finish(info);

  const auto [profile, skipped] = load_counting(folder / "r.data", false);
  std::map<std::string, std::uint64_t> by_module;
  for (const ProfileRow& row : profile.rows)
    by_module[profile.modules[profile.frames[profile.stacks[row.stack].frame].module].path] += row.amount.samples;
  using testing::Pair;
  EXPECT_THAT(by_module,
              testing::ElementsAre(Pair("/nowhere/first", 2), Pair("/nowhere/other", 3), Pair("/nowhere/second", 4)));
  EXPECT_EQ(skipped, 6);
}

}  // namespace
}  // namespace regprof
