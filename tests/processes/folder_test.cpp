#include <gmock/gmock.h>

#include <filesystem>

#include "base/text/dates.h"
#include "processes/made_file.h"
#include "profile/load/sample_reader.h"
#include "support/binaries.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Three minutes from 03:00 UTC on 29 December 2026, with a sample each second. In the middle one runs cron.service.
class Folder : public testing::Test {
 protected:
  static constexpr std::uint64_t kStart = 1'798'513'200 * kSecond;

  void SetUp() override {
    using namespace std::string_view_literals;
    for (std::uint64_t minute = 0; minute < 3; ++minute) {
      // Each is from another boot, so only its clock tells its dates.
      const ClockReference clock{CLOCK_MONOTONIC, (9 - minute) * 1000 * kSecond, kStart + minute * 60 * kSecond};
      MadeFile file(scratch / "made", clock);
      file.name(7, "job", minute == 1 ? "unit\0cron.service\0"sv : "unit\0api.service\0"sv);
      for (std::uint64_t second = 0; second < 60; ++second) file.sample(7, 0, clock.time_ns + second * kSecond);
      file.finish();
      files.push_back(stamped_path(folder / "r", clock.date_ns));
      regprof_output({"export", "--format", "perf", "-i", scratch / "made", "-o", files.back()});
      output_of({"touch", "-d", "@" + std::to_string(clock.date_ns / kSecond + 60), files.back()});
    }
  }

  [[nodiscard]] RunResult read(Arguments arguments) const {
    arguments.insert(arguments.end(), {"-i", folder.path()});
    return run_regprof(arguments, {.environment = {"TZ=EST5"}});
  }
  [[nodiscard]] nlohmann::json report(Arguments arguments) const {
    arguments.insert(arguments.begin(), {"report", "--json"});
    return nlohmann::json::parse(read(arguments).out);
  }

  TempDir scratch;
  TempDir folder;
  std::vector<std::string> files;
};

TEST_F(Folder, GivesTheSamplesFromSinceToJustBeforeUntil) {
  EXPECT_EQ(report({})["samples"], 180);
  const nlohmann::json part = report({"--since", "2026-12-28 22:00:50", "--until", "2026-12-29T03:02:00Z"});
  EXPECT_EQ(part["samples"], 70);
  ASSERT_EQ(part["recordings"].size(), 2U);
  EXPECT_EQ(part["recordings"][0]["first_date_ns"], kStart + 50 * kSecond);
  EXPECT_EQ(part["recordings"][1]["last_date_ns"], kStart + 119 * kSecond);
  EXPECT_THAT(read({"report", "--since", "2026-12-28 22:00:50"}).out, HasSubstr("2026-12-28 22:00:50 to 22:02:59 EST"));
}

TEST_F(Folder, IsAnInputOfEveryReader) {
  EXPECT_EQ(std::ranges::count(read({"script", "--format", "jsonl", "--since", "2026-12-28 22:01:30"}).out, '\n'), 90);
  EXPECT_EQ(nlohmann::json::parse(read({"audit", "--json"}).out)["samples"], 180);
  EXPECT_THAT(read({"export", "--format", "folded", "--count", "samples"}).out, testing::EndsWith(" 180\n"));
  EXPECT_EQ(read({"export", "-o", scratch / "one.data", "--label", "unit=cron*"}).status, 0);
  EXPECT_THAT(read({"export", "-o", scratch / "all.data"}).err, HasSubstr("the folder has 3"));
  EXPECT_EQ(run_regprof({"view", "--no-open", "-i", folder.path() + "/"}, {.folder = scratch.path()}).out,
            scratch / std::filesystem::path(folder.path()).filename() + ".html\n");
  EXPECT_THAT(read({"info"}).out,
              testing::AllOf(HasSubstr("3 recordings"), HasSubstr("2026-12-28 22:00:00 to 22:02:59 EST"),
                             HasSubstr("unit=api.service, cron.service")));
}

TEST_F(Folder, DoesNotOpenAFileWhoseNameAndAgeRuleItOut) {
  const auto modified = std::filesystem::last_write_time(files[0]);
  folder.write(std::filesystem::path(files[0]).filename(), "no longer a recording");
  std::filesystem::last_write_time(files[0], modified);
  EXPECT_EQ(read({"report", "--since", "2026-12-29 03:02 UTC"}).err, "");
  const RunResult all = read({"audit", "--json"});
  EXPECT_THAT(all.err, testing::AllOf(HasSubstr("1 file in"), HasSubstr("it is not a recording")));
  EXPECT_EQ(nlohmann::json::parse(all.out)["samples"], 120);
}

TEST_F(Folder, ReadsOnlyTheFilesThatHaveALabelsValue) {
  const nlohmann::json cron = report({"--label", "unit=cron.*"});
  EXPECT_EQ(cron["samples"], 60);
  EXPECT_EQ(cron["recordings"].size(), 1U);
  EXPECT_THAT(read({"report", "--label", "unit=apo"}).err,
              HasSubstr("it has the values 'api.service', 'cron.service'"));
  EXPECT_THAT(read({"report", "--label", "unti=api"}).err, HasSubstr("Their labels are 'unit'"));
}

TEST_F(Folder, ChoosesByHeadersWhereFilesWereRenamedOrCopied) {
  for (std::size_t index = 0; index < files.size(); ++index)
    std::filesystem::rename(files[index], folder / std::to_string(9 - index));
  EXPECT_EQ(report({"--since", "2026-12-29 03:01 UTC", "--until", "2026-12-29 03:02 UTC"})["recordings"].size(), 1U);
}

TEST_F(Folder, IncludesTheFileThatIsBeingWritten) {
  MadeFile live(folder / "live", ClockReference{CLOCK_MONOTONIC, kSecond, date_now_ns()});
  live.sample(7, 0, kSecond);
  live.flush();
  EXPECT_EQ(report({"--since", "1h"})["samples"], 1);
}

TEST_F(Folder, GoesOnWhenRetentionRemovesAFileMeanwhile) {
  Messages messages;
  SampleReader reader({.paths = {folder.path()}}, {}, messages.diagnostics);
  std::filesystem::remove(files[0]);
  std::filesystem::remove(files[2]);
  std::vector<std::string> opened;
  while (reader.next_recording()) opened.push_back(reader.path());
  EXPECT_THAT(opened, testing::ElementsAre(files[1]));
  EXPECT_THAT(messages.text, HasSubstr(files[0] + " was removed before it could be read"));
}

TEST_F(Folder, SaysWhichDatesItHasInstead) {
  const RunResult result = read({"report", "--until", "2026-12-01"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("Its files are from 2026-12-28 22:00:00 to 22:03:00 EST"));
  EXPECT_EQ(read({"report", "--since", "1h", "--until", "2h"}).status, 2);
}

TEST_F(Folder, NeverGuessesTheDatesOfAnOldRecording) {
  const std::string old = source_path("tests/fixtures/format-1/labels.data");
  const RunResult alone = run_regprof({"report", "-i", old, "--since", "2020-01-01"});
  EXPECT_EQ(alone.status, 1);
  EXPECT_THAT(alone.err, HasSubstr("does not say at what date"));
  std::filesystem::copy(old, folder / "old.data");
  EXPECT_THAT(read({"audit", "--since", "2020-01-01"}).err,
              HasSubstr("1 recording in " + folder.path() + " left out for lack of dates"));
  EXPECT_THAT(read({"audit"}).err, Not(HasSubstr("left out")));
}

}  // namespace
}  // namespace regprof::test
