#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <random>

#include "base/text/text.h"
#include "perfdata/recordings.h"
#include "regprof/error.h"
#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

RecordingInfo full_info() {
  RecordingInfo info = simple_info();
  info.events.push_back({.attr = info.events[0].attr, .name = "malloc", .role = EventRole::call, .index = 1});
  info.events[1].attr.sample_type |= PERF_SAMPLE_CPU;
  info.hostname = "host";
  info.command_line = {"regprof", "record", "", "a b"};
  info.cpu_count = 3;
  info.regprof_format = kRegprofFormat;
  info.labels = {{"commit", "a=b"}, {"long", std::string(100'000, 'x')}};
  return info;
}

void write_two_events(RecordingWriter& writer, const RecordingInfo& info) {
  writer.write({.body = BuildIdRecord{"/app", BuildId(bytes_of("12345678"))}});
  writer.write({.body = MmapRecord{.path = "/lib.so", .build_id = BuildId(bytes_of("abcd"))}});
  for (std::uint64_t time = 1; time <= 100; ++time) {
    Record record = simple_sample(time);
    record.event = &info.events[time % 2];
    writer.write(record);
  }
}

void expect_full_info(const Reading& reading) {
  const RecordingInfo expected = full_info();
  ASSERT_EQ(reading.error, "");
  ASSERT_EQ(reading.samples.size(), 100U);
  EXPECT_EQ(std::ranges::count(reading.samples, 1U, &SampleCopy::event), 50);
  EXPECT_EQ(reading.info.machine, expected.machine);
  EXPECT_EQ(reading.info.command_line, expected.command_line);
  EXPECT_EQ(reading.info.cpu_count, 3U);
  EXPECT_EQ(reading.info.events.at(1).name, "malloc");
  EXPECT_EQ(reading.info.events.at(1).role, EventRole::call);
  EXPECT_TRUE(reading.info.labels == expected.labels);
  EXPECT_EQ(reading.info.regprof_format, kRegprofFormat);
  EXPECT_EQ(reading.info.build_ids.at("/app").hex(), "3132333435363738");
  EXPECT_EQ(reading.info.build_ids.at("/lib.so").hex(), "61626364");
}

TEST(Writer, PerfSeesTheGroupsAndTheBranches) {
  REQUIRE_PROGRAM("perf");
  RecordingInfo info = full_info();
  info.labels.clear();
  info.groups = {{.name = "both", .leader = 0, .size = 2}};
  for (Event& event : info.events) event.attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
  for (const bool pipe_mode : {false, true}) {
    const TempDir folder;
    const std::string bytes = write_recording(info, {.pipe_mode = pipe_mode},
                                              [&](RecordingWriter& writer) { write_two_events(writer, info); });
    const std::vector<RecordedGroup> groups = read_bytes(bytes).info.groups;
    ASSERT_EQ(groups.size(), 1U);
    EXPECT_TRUE(groups[0].name == "both" && groups[0].size == 2);
    const std::string path = folder.write("data", bytes);
    const std::string header =
        output_of({"perf", "report", "-f", "--header-only", "-i", pipe_mode ? "-" : path}, {.input_file = path});
    EXPECT_CONTAINS(header, "group: both{cpu-clock,malloc}");
    if (!pipe_mode) {
      EXPECT_CONTAINS(header, "contains samples with branch stack");
    }
  }
}

TEST(Writer, AFileThatWasNeverFinishedHasAllThatWasFlushed) {
  const TempDir folder;
  RecordingInfo info = full_info();
  info.tracing_data.assign(70'000, std::byte{7});
  RecordingWriter writer(OutputFile(folder / "out", OutputFile::Kind::recording), info);
  write_two_events(writer, info);
  writer.flush();
  writer.write(simple_sample(101));

  const Reading reading = read_path(folder / "out");
  expect_full_info(reading);
  EXPECT_TRUE(reading.info.tracing_data == info.tracing_data);
  EXPECT_CONTAINS(reading.warnings, "never finished");
  EXPECT_EQ(writer.bytes_written(), read_file(folder / "out")->size());
}

TEST(Writer, AFinishedFileHasItsNamesAndOpensInPerf) {
  REQUIRE_PROGRAM("perf");
  const TempDir folder;
  for (const bool pipe_mode : {false, true}) {
    RecordingInfo info = full_info();
    RecordingWriter writer(OutputFile(folder / "out", OutputFile::Kind::recording), info, {.pipe_mode = pipe_mode});
    write_two_events(writer, info);
    info.stored_names.assign(200'000, std::byte{9});
    writer.finish(info);

    const Reading reading = read_path(folder / "out");
    expect_full_info(reading);
    EXPECT_EQ(reading.warnings, "");
    EXPECT_TRUE(reading.info.stored_names == info.stored_names);
    const std::string script = output_of({"perf", "script", "-F", "event", "-i", folder / "out"});
    EXPECT_EQ(std::ranges::count(lines_of(script), "malloc:"), 50);
    EXPECT_EQ(std::ranges::count(lines_of(script), "cpu-clock:"), 50);
    EXPECT_CONTAINS(output_of({"perf", "report", "--stdio", "-i", folder / "out"}), "Samples: 50");
  }
}

TEST(Writer, ATracepointWithoutAFormatOpensInPerf) {
  REQUIRE_PROGRAM("perf");
  const TempDir folder;
  RecordingInfo info = full_info();
  info.events[1].attr.type = PERF_TYPE_TRACEPOINT;
  info.events[1].attr.config = 91;
  info.events[1].name = "sched:sched_switch";
  const std::string path =
      folder.write("out", write_recording(info, {}, [&](RecordingWriter& writer) { write_two_events(writer, info); }));
  const std::string script = output_of({"perf", "script", "-F", "event", "-i", path});
  EXPECT_EQ(std::ranges::count(lines_of(script), "sched:sched_switch:"), 50);
  EXPECT_EQ(read_path(path).info.events.at(1).name, "sched:sched_switch");
}

TEST(Writer, PerfCountsEverySampleOfManyCompressedRecords) {
  REQUIRE_PROGRAM("perf");
  std::mt19937_64 random(1);
  const TempDir folder;
  const std::string path = folder.write("out", write_recording(simple_info(), {}, [&](RecordingWriter& writer) {
                                          std::vector<std::uint64_t> callchain(100);
                                          for (std::uint64_t time = 1; time <= 4000; ++time) {
                                            // The first half compresses hardly at all, and the second almost to
                                            // nothing.
                                            if (time < 2000)
                                              std::ranges::generate(callchain, [&] { return random() >> 16; });
                                            writer.write(simple_sample(time, callchain));
                                          }
                                        }));
  EXPECT_EQ(std::ranges::count(output_of({"perf", "script", "-F", "tid", "-i", path}), '\n'), 4000);
  EXPECT_EQ(read_path(path).samples.size(), 4000U);
}

TEST(Writer, AStackThatWasSeenBeforeAFlushCostsLittleAfterIt) {
  std::mt19937_64 random(2);
  std::vector<std::vector<std::uint64_t>> stacks(50, std::vector<std::uint64_t>(25));
  for (auto& stack : stacks) std::ranges::generate(stack, [&] { return random() >> 16; });
  const std::string file = write_recording(simple_info(), {}, [&](RecordingWriter& writer) {
    for (std::uint64_t sample = 0; sample < 5000; ++sample) {
      writer.write(simple_sample(sample * 1'001'000 + random() % 4000, stacks[sample % 50]));
      if (sample % 50 == 49) writer.flush();
    }
  });
  EXPECT_LT(file.size() / 5000, 25U);
}

TEST(Writer, AFullDiskIsAnErrorAndLeavesWhatWasFlushed) {
  const TempDir folder;
  RecordingWriter writer(OutputFile(folder / "out", OutputFile::Kind::recording), simple_info());
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small{5000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  std::uint64_t flushed = 0;
  std::string error;
  try {
    for (; flushed < 5000; ++flushed) {
      writer.write(simple_sample(flushed + 1));
      writer.flush();
    }
  } catch (const Error& failure) {
    error = failure.what();
  }
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_CONTAINS(error, "cannot write");
  EXPECT_THROW(writer.finish(simple_info()), Error);
  EXPECT_GT(flushed, 10U);
  EXPECT_GE(read_path(folder / "out").samples.size(), flushed);
}

TEST(Writer, AFileFromANewerRegprofIsRefusedByName) {
  RecordingInfo info = simple_info();
  info.regprof_format = kRegprofFormat + 1;
  for (const bool pipe_mode : {false, true}) {
    const auto write = [](RecordingWriter& writer) { writer.write(simple_sample(1)); };
    EXPECT_CONTAINS(read_bytes(write_recording(info, {.pipe_mode = pipe_mode}, write)).error, "a newer regprof");
  }
}

}  // namespace
}  // namespace regprof::test
