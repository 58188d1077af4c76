#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>

#include <filesystem>
#include <fstream>

#include "processes/made_file.h"
#include "store/spool/backoff.h"
#include "store/spool/spool_sender.h"
#include "support/paths.h"

namespace regprof::store {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class ScriptedDestination final : public Destination {
 public:
  Delivery push(const SummedRecording& recording, Diagnostics& /*diagnostics*/) override {
    if (const auto failure = failures.find(recording.outline.id); failure != failures.end())
      throw StoreError(failure->second, "no", "");
    pushed.push_back(recording.outline.id);
    return Delivery::stored;
  }
  void push_drops(std::span<const RecordingOutline> outlines) override {
    dropped.insert(dropped.end(), outlines.begin(), outlines.end());
  }

  std::map<ContentId, Failure> failures;
  std::vector<ContentId> pushed;
  std::vector<RecordingOutline> dropped;
};

class Spooling : public testing::Test {
 protected:
  RecordingOutline add(const std::string& fixture) {
    const std::string path = folder_ / fixture;
    fs::copy_file(test::source_path("tests/fixtures/format-1/" + fixture), path);
    spool_.add(path);
    return sum_recording(path, {}, diagnostics_).outline;
  }

  test::TempDir folder_;
  Spool spool_ = Spool::beside(folder_ / "regprof.data", "server");
  ScriptedDestination destination_;
  PushCounts counts_;
  Diagnostics diagnostics_;
  SpoolSender sender_{spool_, destination_, counts_, diagnostics_};
};

TEST_F(Spooling, ARecordingOutlastsItsName) {
  const RecordingOutline outline = add("labels.data");
  fs::remove(folder_ / "labels.data");
  sender_.send_all();
  EXPECT_THAT(destination_.pushed, ElementsAre(outline.id));
  EXPECT_THAT(spool_.finished_entries(), IsEmpty());
}

TEST_F(Spooling, ARecordingWaitsWhileItsRecorderHasIt) {
  add("labels.data");
  {
    const FileDescriptor recorder(open((folder_ / "labels.data").c_str(), O_RDONLY | O_CLOEXEC));
    ASSERT_EQ(flock(recorder.get(), LOCK_EX), 0);
    sender_.send_all();
    EXPECT_THAT(destination_.pushed, IsEmpty());
  }
  sender_.send_all();
  EXPECT_THAT(destination_.pushed, SizeIs(1));
}

TEST_F(Spooling, ARecordingThatAlwaysFailsHoldsUpNoOther) {
  destination_.failures[add("labels.data").id] = Failure::transient;
  const RecordingOutline later = add("calls.data");
  EXPECT_THROW(sender_.send_all(), StoreError);
  EXPECT_THROW(sender_.send_all(), StoreError);
  EXPECT_THAT(destination_.pushed, ElementsAre(later.id));
  EXPECT_THAT(spool_.finished_entries(), SizeIs(1));
}

TEST_F(Spooling, AFullSpoolDropsTheOldestAndTheServerHearsOfItAfterARestart) {
  const RecordingOutline oldest = add("labels.data");
  const RecordingOutline middle = add("calls.data");
  const RecordingOutline newest = add("waits.data");
  sender_.trim(fs::file_size(folder_ / "calls.data") + fs::file_size(folder_ / "waits.data"));
  EXPECT_EQ(counts_.dropped.samples, oldest.samples);
  sender_.trim(1);

  SpoolSender(Spool(spool_.folder()), destination_, counts_, diagnostics_).send_all();
  EXPECT_THAT(destination_.pushed, ElementsAre(newest.id));
  EXPECT_THAT(destination_.dropped, ElementsAre(oldest, middle));
  EXPECT_THAT(spool_.drops(), IsEmpty());
}

TEST_F(Spooling, ARejectedRecordingIsDroppedAndOneWithAWrongPasswordIsKept) {
  const RecordingOutline rejected = add("labels.data");
  destination_.failures = {{rejected.id, Failure::rejected}, {add("calls.data").id, Failure::setup}};
  EXPECT_THROW(sender_.send_all(), StoreError);
  EXPECT_THAT(spool_.drops(), ElementsAre(rejected));
  EXPECT_THAT(spool_.finished_entries(), SizeIs(1));
}

TEST_F(Spooling, UnreadableFilesAreDroppedAndHoldUpNoOther) {
  spool_.add(folder_.write("damaged.data", "no recording"));
  spool_.add(folder_.write("empty.data", ""));
  add("labels.data");
  sender_.send_all();
  EXPECT_THAT(destination_.dropped, SizeIs(2));
  EXPECT_EQ(counts_.stored.recordings, 1);
  EXPECT_THAT(spool_.finished_entries(), SizeIs(0));
}

TEST_F(Spooling, ADropThatACrashHasCutSpoilsNoOther) {
  const RecordingOutline outline = add("labels.data");
  std::ofstream(spool_.folder() + "/.dropped") << "\n1 2 3 4";
  spool_.drop(spool_.finished_entries().front(), outline);
  EXPECT_THAT(spool_.drops(), ElementsAre(outline));
}

TEST_F(Spooling, OnlyOneTakesFromItAtATime) {
  add("labels.data");
  {
    const std::optional<Spool::Lock> first = spool_.try_lock();
    EXPECT_TRUE(first);
    EXPECT_FALSE(spool_.try_lock());
  }
  EXPECT_TRUE(spool_.try_lock());
}

TEST_F(Spooling, ALinkInItsPlaceIsRefused) {
  const test::TempDir elsewhere;
  fs::create_directory_symlink(elsewhere.path(), spool_.folder());
  EXPECT_THROW(add("labels.data"), Error);
  EXPECT_TRUE(fs::is_empty(elsewhere.path()));
}

/// A link to a file in /proc would cross file systems, so the spool has to do without.
class SpoolingWithoutLinks : public Spooling {
 protected:
  /// A recorder's run, which takes the name from the one before it.
  std::unique_ptr<test::MadeFile> begin_run() {
    ++runs_;
    auto file = std::make_unique<test::MadeFile>(
        folder_ / "run.data", ClockReference{CLOCK_MONOTONIC, runs_ * test::kSecond, runs_ * test::kSecond});
    file->flush();
    const FileDescriptor opened = open_regular_file(folder_ / "run.data");
    dup3(opened.get(), name_.get(), O_CLOEXEC);
    spool_.add("/proc/self/fd/" + std::to_string(name_.get()));
    return file;
  }

  /// The nth has n samples.
  void end_run(std::unique_ptr<test::MadeFile> file) const {
    for (std::uint64_t sample = 0; sample < runs_; ++sample) file->sample(7, 0, runs_ * test::kSecond + sample);
    file->finish();
  }

  std::uint64_t runs_ = 0;
  FileDescriptor name_{open("/dev/null", O_RDONLY | O_CLOEXEC)};
};

TEST_F(SpoolingWithoutLinks, ARecordingIsCopiedOnceItIsFinishedAndOutlastsLaterRuns) {
  for (int run = 0; run < 3; ++run) {
    std::unique_ptr<test::MadeFile> file = begin_run();
    spool_.replace_notes();
    EXPECT_THAT(spool_.finished_entries(), SizeIs(run));
    end_run(std::move(file));
    EXPECT_TRUE(spool_.finished_entries().back().note);
    spool_.replace_notes();
  }
  sender_.send_all();
  EXPECT_EQ(counts_.stored.samples, 1 + 2 + 3);
  spool_.remove_if_empty();
  EXPECT_FALSE(fs::exists(spool_.folder()));
}

TEST_F(SpoolingWithoutLinks, ARecordingThatWasReplacedBeforeThatIsCountedAsDropped) {
  end_run(begin_run());
  end_run(begin_run());
  sender_.send_all();
  EXPECT_EQ(counts_.stored.samples, 2);
  EXPECT_THAT(destination_.dropped, SizeIs(1));
}

TEST(FileNote, FindsItsRecordingWhereTheNextRunHasMovedIt) {
  const test::TempDir folder;
  const std::string path = folder / "a run\n.data";
  const auto record = [&](std::uint64_t began_ns) {
    test::MadeFile(path, ClockReference{CLOCK_MONOTONIC, began_ns, began_ns}).finish();
  };
  record(1);
  const FileNote note = FileNote::parse(FileNote::of(path).text()).value();
  EXPECT_EQ(note.find(), path);
  record(2);
  EXPECT_EQ(note.find(), path + ".old");
  record(3);
  EXPECT_EQ(note.find(), std::nullopt);
}

TEST(Backoff, DoublesUpToAMinuteAndObeysTheServer) {
  using std::chrono::milliseconds;
  Backoff backoff;
  for (const int ceiling : {250, 500, 1000, 2000, 4000, 8000, 16'000, 32'000, 60'000, 60'000}) {
    const milliseconds pause = backoff.next();
    EXPECT_GE(pause.count(), ceiling / 2);
    EXPECT_LE(pause.count(), ceiling);
  }
  backoff.reset();
  EXPECT_EQ(backoff.next(std::chrono::seconds(7)), milliseconds(7000));
  EXPECT_EQ(backoff.next(std::chrono::seconds::max()), std::chrono::hours(1));
}

TEST(ContentId, IsXxh64) {
  // From xxHash's own sanity check. Stores hold these numbers, so they must never change.
  EXPECT_EQ(content_id({}), 0xEF46DB3751D8E999U);
}

}  // namespace
}  // namespace regprof::store
