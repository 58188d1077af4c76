#include <gmock/gmock.h>

#include "base/os/output_file.h"
#include "capture/heap/heap_events.h"
#include "model/heap_block.h"
#include "perfdata/write/recording_writer.h"
#include "profile/load/load_profile.h"
#include "support/binaries.h"

namespace regprof::test {
namespace {

using Totals = std::map<std::string, std::uint64_t>;

/// Writes made-up recordings, and reads them as a report does.
class HeapFiles : public testing::Test {
 protected:
  HeapFiles() { next_file(); }

  void next_file() {
    if (writer_) writer_->finish(info_);
    paths_.push_back(folder_ / std::to_string(paths_.size()));
    writer_.emplace(OutputFile(paths_.back(), OutputFile::Kind::recording), info_, WriterOptions{});
  }

  void add(const decltype(Record::body)& body) { writer_->write({.origin = {.time_ns = ++time_ns_}, .body = body}); }
  void start(std::uint32_t pid, std::uint32_t tid) { add(TaskRecord{.pid = pid, .tid = tid}); }
  void end(std::uint32_t pid, std::uint32_t tid) { add(TaskRecord{.is_exit = true, .pid = pid, .tid = tid}); }

  void add_sample(const Event* event, std::uint32_t pid, BlockTag tag, std::uint64_t bytes) {
    ByteBuffer raw;
    tag.write(raw);
    writer_->write(
        {event, {}, RawSample{.pid = pid, .tid = pid, .time_ns = ++time_ns_, .period = bytes, .raw_data = raw}});
  }
  void allocate(std::uint32_t pid, std::uint64_t id, std::uint64_t bytes) {
    add_sample(events_.allocated, pid, {.id = id}, bytes);
  }
  void release(std::uint32_t pid, std::uint64_t id, std::uint64_t bytes = 0) {
    add_sample(events_.freed, pid, {.id = id}, bytes);
  }

  Totals totals(const std::vector<std::string>& paths) {
    if (writer_) writer_->finish(info_);
    writer_.reset();
    Totals totals;
    for (const ProfileEvent& event : load_profile({paths}, {}, {}, messages_.diagnostics).events) {
      if (event.total.samples != 0) totals[event.name] = event.total.weight;
    }
    return totals;
  }

  TempDir folder_;
  Messages messages_;
  RecordingInfo info_{.regprof_format = kRegprofFormat};
  HeapEvents events_ = declare_heap_events(1, info_);
  std::vector<std::string> paths_;
  std::optional<RecordingWriter> writer_;
  std::uint64_t time_ns_ = 1000;
};

TEST_F(HeapFiles, TheHeapOfAProcessCountsUntilItsLastThreadEnds) {
  start(1, 1), start(1, 2), start(5, 5);
  allocate(1, 1, 100);
  end(1, 1);
  allocate(5, 2, 20);
  release(5, 2);
  end(1, 2);
  allocate(5, 3, 110);
  EXPECT_EQ(totals(paths_), (Totals{{"allocated", 230}, {"peak", 120}, {"unfreed", 210}}));
}

TEST_F(HeapFiles, AThreadWhoseStartWasLostMakesNoLeak) {
  start(1, 1);
  allocate(1, 1, 100);
  allocate(1, 2, 7);
  end(1, 1);
  release(1, 1);
  EXPECT_EQ(totals(paths_)["unfreed"], 7);
}

TEST_F(HeapFiles, LostReleasesMakeNoLeak) {
  allocate(1, 1, 100);
  allocate(1, 4, 7);
  add_sample(events_.freed, 0, {BlockTag::Scope::all_up_to, 3}, 0);
  allocate(2, 3, 50);
  EXPECT_EQ(totals(paths_)["unfreed"], 7);
  EXPECT_THAT(messages_.text, testing::HasSubstr("some frees were lost, so 2 sampled blocks"));
}

TEST_F(HeapFiles, AMappingCountsWithWhatIsLeftOfIt) {
  add_sample(events_.mapped, 1, {.id = 1}, 100);
  release(1, 1, 30);
  add_sample(events_.mapped, 1, {.id = 2}, 50);
  release(1, 1, 30);
  release(1, 2, 50);
  EXPECT_EQ(totals(paths_), (Totals{{"mapped", 150}, {"peak-mapped", 120}, {"still-mapped", 40}}));
}

TEST_F(HeapFiles, ABlockMayBeFreedInALaterFileOfARotatedRecording) {
  allocate(1, 1, 100);
  allocate(1, 2, 5);
  next_file();
  allocate(1, 3, 20);
  release(1, 1);
  const Totals together{{"allocated", 125}, {"peak", 125}, {"unfreed", 25}};
  EXPECT_EQ(totals(paths_), together);
  EXPECT_EQ(totals({paths_[1], paths_[0]}), together);
  EXPECT_EQ(totals({paths_[1]}), (Totals{{"allocated", 20}, {"peak", 20}, {"unfreed", 20}}));
}

TEST_F(HeapFiles, AnotherRecordingFreesNothingOfThisOne) {
  allocate(1, 1, 100);
  ++info_.events.back().attr.config1;
  writer_->flush();
  writer_.reset();
  next_file();
  release(1, 1);
  EXPECT_EQ(totals(paths_)["unfreed"], 100);
}

}  // namespace
}  // namespace regprof::test
