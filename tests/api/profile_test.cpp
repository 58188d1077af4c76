// The fixtures' true contents are in tests/fixtures/demo.c, and the command line is the other oracle.

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "regprof/regprof.h"
#include "support/paths.h"
#include "support/script_samples.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

std::string fixture(const std::string& name) { return source_path("tests/fixtures/format-1/" + name + ".data"); }

/// The folder holds no binaries, so the names are the recordings' own.
LookupOptions fixture_lookup() { return {.sysroot = source_path("tests/fixtures")}; }
ProfileLoader loader() { return ProfileLoader(fixture_lookup()); }

std::string exported_by_command(std::string_view format, const Arguments& more) {
  Arguments arguments{"export", "--format", std::string(format), "--no-source", "--sysroot", fixture_lookup().sysroot};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return regprof_output(arguments);
}

TEST(LibraryProfile, SumsSamplesByStack) {
  std::uint64_t calls = 0;
  std::uint64_t sum = 0;
  loader().weigh_by("arg8").load(fixture("calls")).for_each_stack([&](const StackTotal& stack) {
    calls += stack.samples();
    sum += stack.weight();
    EXPECT_EQ(stack.event(), "take_eight");
    EXPECT_EQ(stack.unit(), "arg8");
    EXPECT_EQ(stack.comm(), "demo");
    EXPECT_EQ(stack.pid().value(), stack.tid());
    EXPECT_EQ(stack.stack_end(), StackEnd::root);
    EXPECT_EQ(stack.notes(), Notes{});
    ASSERT_EQ(stack.frames().size(), 6U);
    EXPECT_EQ(stack.frames()[1].function, "call_scene");
    EXPECT_EQ(stack.frames()[1].file, "/opt/demo/demo.c");
    EXPECT_EQ(stack.frames()[1].module, "/opt/demo/demo");
    EXPECT_EQ(stack.details().via_name(1), "cfi");
    EXPECT_EQ(stack.details().runtime(1), "");
  });
  EXPECT_EQ(calls, 10U);
  EXPECT_EQ(sum, 1045U);
}

TEST(LibraryProfile, ExportsWhatTheCommandDoes) {
  for (const char* name : {"registers", "waits"}) {
    const LoadedProfile profile = loader().load(fixture(name));
    for (const std::string_view format : export_format_names()) {
      EXPECT_TRUE(profile.export_as(format) == exported_by_command(format, {"-i", fixture(name)}))
          << name << ' ' << format;
    }
  }
  EXPECT_THAT(export_format_names(),
              testing::IsSupersetOf({"folded", "svg", "html", "pprof", "firefox", "speedscope"}));
}

TEST(LibraryProfile, FiltersAsTheCommandDoes) {
  const LoadedProfile whole = loader().load(fixture("waits"));
  const auto expect_same = [&](const ProfileLoader& filtered, Arguments options) {
    const LoadedProfile profile = filtered.load(fixture("waits"));
    options.insert(options.end(), {"-i", fixture("waits")});
    EXPECT_EQ(profile.export_as("folded"), exported_by_command("folded", options)) << options[0];
    EXPECT_GT(profile.filtered_out(), 0U) << options[0];
    EXPECT_EQ(profile.samples() + profile.filtered_out(), whole.samples()) << options[0];
  };
  Recording recording(fixture("waits"), fixture_lookup());
  const std::uint32_t pid = recording.next()->pid.value();
  expect_same(loader().tid(pid).pid(pid), {"--tid", std::to_string(pid)});
  expect_same(loader().pid(pid + 1), {"--pid", std::to_string(pid + 1)});
  expect_same(loader().cpu(0), {"--cpu", "0"});
  expect_same(loader().comm("wor*"), {"--comm", "wor*"});
  expect_same(loader().event("cpu-clock"), {"--event", "cpu-clock"});
  expect_same(loader().function("compare").function("on_signal"), {"--function", "compare", "--function", "on_signal"});
  expect_same(loader().module("demo"), {"--module", "demo"});
  expect_same(loader().between(50ms, 200ms), {"--from", "50ms", "--to", "200ms"});
  expect_same(loader().on_cpu(), {"--on-cpu"});
  expect_same(loader().off_cpu(), {"--off-cpu"});
  expect_same(
      loader().keep_if([](const CorrectedSample& sample, const SampleDetails&) { return sample.comm == "worker"; }),
      {"--comm", "worker"});
  EXPECT_EQ(loader().where("arg8 >= 103").where("arg8 < 105").load(fixture("calls")).samples(), 2U);
}

TEST(LibraryProfile, MergingEqualsLoadingTogether) {
  const std::vector<std::string> paths{fixture("labels"), fixture("waits"), fixture("pipe")};
  LoadedProfile merged;
  for (const std::string& path : paths) merged.merge(loader().load(path));
  // As perf counts them.
  EXPECT_EQ(merged.samples(), 62U + 87 + 60);
  const LoadedProfile together = loader().load_all(paths);
  for (const std::string_view format : export_format_names()) {
    EXPECT_TRUE(merged.export_as(format) == together.export_as(format)) << format;
  }
  merged.merge(merged);
  EXPECT_EQ(merged.samples(), 2 * together.samples());
}

TEST(LibraryProfile, KeepsEachSamplesLabelsThroughAMerge) {
  LoadedProfile profile = loader().load(fixture("labels"));
  profile.merge(loader().load_all({fixture("calls"), fixture("pipe")}));
  std::map<std::string_view, std::uint64_t> samples_by_note;
  profile.for_each_stack([&](const StackTotal& stack) {
    const SampleDetails& details = stack.details();
    samples_by_note[details.label("note").value_or(details.label("service").value_or("none"))] += stack.samples();
  });
  EXPECT_EQ(samples_by_note, (std::map<std::string_view, std::uint64_t>{{"a,b=c é", 62}, {"demo", 60}, {"none", 10}}));

  const std::vector<std::string> paths{fixture("labels"), fixture("calls"), fixture("pipe")};
  EXPECT_EQ(loader().label("service", "demo").label("service", "other").load_all(paths).samples(), 122U);
  EXPECT_EQ(loader().label("service", "demo").label("note", "a,b=c é").load_all(paths).samples(), 62U);
}

TEST(LibraryProfile, WithoutATimelineRefusesTheFormatsThatShowOne) {
  LoadedProfile profile = loader().load(fixture("labels"));
  profile.merge(loader().load(fixture("pipe")));
  profile.merge(loader().without_timeline().load(fixture("rotated")));
  profile.merge(loader().load(fixture("jit")));
  EXPECT_THROW(std::ignore = profile.export_as("firefox"), UsageError);
  EXPECT_EQ(profile.export_as("folded"),
            exported_by_command("folded", {"-i", fixture("labels"), "-i", fixture("pipe"), "-i", fixture("rotated"),
                                           "-i", fixture("jit")}));
}

TEST(LibraryProfile, OfNothingExportsInEveryFormat) {
  for (const LoadedProfile& profile : {LoadedProfile(), loader().load_all({})}) {
    EXPECT_EQ(profile.export_as("folded"), "");
    for (const std::string_view format : export_format_names())
      EXPECT_NO_THROW(std::ignore = profile.export_as(format));
  }
}

TEST(LibraryProfile, ChoosesAFormatByTheFilesName) {
  const TempDir folder;
  const LoadedProfile profile = loader().load(fixture("calls"));
  profile.export_to(folder / "a.speedscope.json");
  EXPECT_EQ(read_file(folder / "a.speedscope.json"), profile.export_as("speedscope"));
  profile.export_to(folder / "a.json", "folded");
  EXPECT_THAT(read_file(folder / "a.json").value(), testing::EndsWith(";main;call_scene;take_eight 10\n"));
  EXPECT_THROW(profile.export_to(folder / "a.unknown"), UsageError);
  EXPECT_FALSE(std::filesystem::exists(folder / "a.unknown"));
  EXPECT_THROW(profile.export_to(folder / "no/such.svg"), Error);
}

TEST(LibraryProfile, PutsSourceLinesInAPageOnlyOnRequest) {
  const TempDir sysroot;
  sysroot.write("opt/demo/demo.c", read_file(source_path("tests/fixtures/demo.c")).value());
  std::string warnings;
  LoadedProfile profile =
      ProfileLoader({.sysroot = sysroot.path(), .on_warning = [&](std::string_view text) { warnings += text; }})
          .load(fixture("calls"));
  const std::size_t plain_size = profile.export_as("html").size();
  EXPECT_THAT(warnings, testing::Not(HasSubstr("demo.c")));
  profile.include_source_lines();
  EXPECT_GT(profile.export_as("html").size(), plain_size);
  EXPECT_THAT(warnings, HasSubstr("demo.c"));
}

TEST(LibraryProfile, WarnsOfTheEventsThatAFormatLeavesOut) {
  std::string warnings;
  LookupOptions options = fixture_lookup();
  options.on_warning = [&](std::string_view text) { warnings += text; };
  std::ignore = ProfileLoader(options).load(fixture("events")).export_as("folded");
  EXPECT_THAT(warnings, testing::AllOf(HasSubstr("page-faults"), HasSubstr("ProfileLoader::event")));
}

TEST(LibraryProfile, FoldsAnInterpreterUnlessToldNotTo) {
  if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "an ordinary user may not profile here";
  REQUIRE_PROGRAM("/usr/bin/python3");
  const TempDir folder;
  const std::string script = folder.write("spin.py", "import time\nwhile time.thread_time() < 0.3: sum(range(9999))\n");
  regprof_output({"record", "-o", folder / "data", "--", "/usr/bin/python3", script});
  const auto outermost_modules = [&](const ProfileLoader& chosen) {
    std::set<std::string> modules;
    chosen.load(folder / "data").for_each_stack([&](const StackTotal& stack) {
      const bool is_in_script = std::ranges::count(stack.frames(), script, &NamedFrame::file) != 0;
      if (is_in_script && stack.stack_end() == StackEnd::root) modules.emplace(stack.frames().back().module);
    });
    return modules;
  };
  EXPECT_THAT(outermost_modules(ProfileLoader()), testing::ElementsAre(script));
  EXPECT_THAT(outermost_modules(ProfileLoader().native()), testing::ElementsAre(HasSubstr("/bin/python3")));
}

TEST(LibrarySample, HasItsLabelsAndExactNames) {
  Recording recording(fixture("labels"), fixture_lookup());
  EXPECT_TRUE(recording.details().labels().empty());
  const std::size_t frames = recording.next()->frames.size();
  const SampleDetails& details = recording.details();
  ASSERT_EQ(details.labels().size(), 2U);
  EXPECT_EQ(details.labels()[0].key, "note");
  EXPECT_EQ(details.labels()[0].value, "a,b=c é");
  EXPECT_EQ(details.label("service"), "demo");
  EXPECT_EQ(details.label("host"), std::nullopt);
  EXPECT_EQ(details.stack_end_name(), "root");
  EXPECT_EQ(details.via_name(frames - 1), "cfi");
  EXPECT_EQ(details.runtime(frames - 1), "");
  EXPECT_THROW(std::ignore = details.runtime(frames), UsageError);
}

}  // namespace
}  // namespace regprof::test
