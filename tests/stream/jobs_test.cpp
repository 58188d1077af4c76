#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "capture/session/owned_record.h"
#include "perfdata/read/recording_reader.h"
#include "regprof/error.h"
#include "stream/sample_stream.h"
#include "support/paths.h"

namespace regprof::test {
namespace {

/// A short recording again and again, with heartbeats. Like a live session, it frees each record at the next call.
class LoopedSource final : public RecordSource {
 public:
  LoopedSource(const std::string& path, std::size_t length) : file_(open_recording(path, quiet_)), length_(length) {
    while (const Record* record = file_->next()) {
      if (!std::holds_alternative<OtherRecord>(record->body) && !std::holds_alternative<BuildIdRecord>(record->body) &&
          !std::holds_alternative<KernelSymbolRecord>(record->body))
        records_.emplace_back(*record);
    }
  }

  const Record* next() override {
    if (given == length_) throw Error("it is cut off");
    current_ = ++given % 1000 == 0 ? OwnedRecord({.body = Heartbeat{}})
                                   : OwnedRecord(records_[next_++ % records_.size()].record);
    return &current_.record;
  }
  /// It runs dry now and then.
  [[nodiscard]] bool has_backlog() const override { return given % 700 > 20; }
  [[nodiscard]] const RecordingInfo& info() const override { return file_->info(); }

  std::size_t given = 0;

 private:
  Diagnostics quiet_;
  std::unique_ptr<RecordSource> file_;
  std::size_t length_;
  std::vector<OwnedRecord> records_;
  std::size_t next_ = 0;
  OwnedRecord current_;
};

std::string all_about(const Sample& sample) {
  std::string text = fmt::format("{} {} {} {} {}", sample.raw->time_ns, sample.comm, name(sample.stack_end),
                                 sample.notes.bits, sample.user_regs ? sample.user_regs->sp().value_or(0) : 1);
  for (std::size_t index = 0; index < sample.frames.size(); ++index) {
    const Frame& frame = sample.frames[index];
    text += fmt::format(" {:#x} {:#x} {} {}", frame.address.value, frame.sp.value, name(frame.via),
                        sample.locations.at(index)->label);
  }
  return text;
}

struct Transcript {
  std::vector<std::string> lines;
  /// The most records that had been taken from the source and not yet given.
  std::size_t furthest_ahead = 0;
  std::size_t most_threads = 0;
};

std::size_t thread_count() {
  return static_cast<std::size_t>(std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")));
}

Transcript transcribe(const std::string& recording, unsigned jobs) {
  const std::string folder = data_path("recordings/" + recording + "/");
  auto owned = std::make_unique<LoopedSource>(folder + "perf.data", 3500);
  const LoopedSource& source = *owned;
  Diagnostics diagnostics;
  SampleStream stream(std::move(owned),
                      {.search = {.sysroot = folder + "sysroot", .recording_folder = folder}, .jobs = jobs},
                      diagnostics);
  Transcript transcript;
  std::vector<std::string>& lines = transcript.lines;
  stream.set_observer({[&](const Record& record, const Module* module) {
    const auto* comm = std::get_if<CommRecord>(&record.body);
    lines.push_back(fmt::format("{} {} {}", record.body.index(), comm != nullptr ? comm->name : "",
                                module != nullptr ? module->path() : ""));
    // Nothing is read past a heartbeat before it has been seen.
    if (std::holds_alternative<Heartbeat>(record.body)) lines.push_back(fmt::format("after {}", source.given));
  }});
  try {
    while (const Sample* sample = stream.next()) {
      lines.push_back(all_about(*sample));
      transcript.furthest_ahead =
          std::max(transcript.furthest_ahead, source.given - std::min(source.given, lines.size()));
    }
  } catch (const Error& error) {
    lines.emplace_back(error.what());
  }
  transcript.most_threads = thread_count();
  return transcript;
}

TEST(Jobs, ChangeNeitherTheSamplesNorTheirOrderAmongRecordsAndErrors) {
  REQUIRE_TEST_DATA();
  for (const char* recording : {"arm64-signal-8k", "arm64-skid", "armhf-exidx"}) {
    const Transcript alone = transcribe(recording, 1);
    EXPECT_EQ(alone.furthest_ahead, 0);
    EXPECT_THAT(alone.lines, testing::Contains(testing::HasSubstr(" main")));
    EXPECT_EQ(alone.lines.back(), "it is cut off");
    for (const unsigned jobs : {2U, 5U}) {
      const Transcript shared = transcribe(recording, jobs);
      EXPECT_GT(shared.furthest_ahead, 128);
      EXPECT_GT(shared.most_threads, 1);
      EXPECT_EQ(shared.lines, alone.lines) << recording << " on " << jobs;
    }
  }
}

}  // namespace
}  // namespace regprof::test
