#include "perfdata/recordings.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "regprof/error.h"
#include "support/paths.h"

namespace regprof::test {
namespace {

Reading read_all(const std::function<std::unique_ptr<RecordingReader>(Diagnostics&)>& open,
                 const std::function<void(const Record&)>& observer) {
  Reading reading;
  Diagnostics diagnostics([&](Diagnostics::Kind, std::string_view text) { reading.warnings.append(text) += '\n'; });
  std::unique_ptr<RecordingReader> reader;
  try {
    reader = open(diagnostics);
    while (const Record* record = reader->next()) {
      if (observer) observer(*record);
      if (const auto* lost = std::get_if<LostRecord>(&record->body)) reading.lost += lost->count;
      if (const auto* sample = std::get_if<RawSample>(&record->body)) {
        reading.samples.push_back(
            {record->event->index, sample->ip, sample->time_ns, sample->mode(), copy_of(sample->callchain)});
      }
    }
  } catch (const Error& error) {
    reading.error = std::string(error.what()) + "\n" + error.remedy();
  }
  if (reader) {
    reading.info = reader->info();
    reading.facts = reader->facts();
  }
  return reading;
}

}  // namespace

Reading read_path(const std::string& path, const std::function<void(const Record&)>& observer) {
  return read_all([&](Diagnostics& diagnostics) { return open_recording(path, diagnostics); }, observer);
}

Reading read_bytes(std::string_view bytes) {
  return read_all([&](Diagnostics& diagnostics) { return open_recording(bytes_of(bytes), "x", diagnostics); }, {});
}

Reading read_piped(std::string_view bytes) {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  const FileDescriptor read_end(ends[0]);
  const std::jthread feeder([&, end = FileDescriptor(ends[1])]() mutable {
    EXPECT_TRUE(write_all(end.get(), bytes_of(bytes)));
    end = {};
  });
  Reading reading = read_path("/dev/fd/" + std::to_string(ends[0]));
  EXPECT_TRUE(read_to_end(read_end.get()));
  return reading;
}

std::vector<std::uint64_t> copy_of(Words words) {
  std::vector<std::uint64_t> copy(words.size());
  for (std::size_t i = 0; i < copy.size(); ++i) copy[i] = words[i];
  return copy;
}

RecordingInfo simple_info() {
  RecordingInfo info{.machine = "x86_64"};
  Event& event = info.events.emplace_back(Event{.name = "cpu-clock", .ids = {11}});
  event.attr.type = PERF_TYPE_SOFTWARE;
  event.attr.sample_period = 1000;
  event.attr.sample_id_all = 1;
  event.attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                           PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
  return info;
}

Record simple_sample(std::uint64_t time_ns, const std::vector<std::uint64_t>& callchain) {
  return {.body = RawSample{.misc = PERF_RECORD_MISC_USER,
                            .ip = 0x400000 + time_ns,
                            .pid = 7,
                            .tid = 7,
                            .time_ns = time_ns,
                            .period = 1000,
                            .callchain = Words(callchain)}};
}

std::string write_recording(const RecordingInfo& info, const WriterOptions& options,
                            const std::function<void(RecordingWriter&)>& write) {
  const TempDir folder;
  RecordingWriter writer(OutputFile(folder / "out", OutputFile::Kind::recording), info, options);
  write(writer);
  writer.finish(info);
  return read_file(folder / "out").value();
}

}  // namespace regprof::test
