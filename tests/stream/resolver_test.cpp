#include "stream/resolver.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <thread>

#include "capture/session/owned_record.h"
#include "perfdata/read/recording_reader.h"
#include "stream/sample_stream.h"
#include "stream/tracker.h"
#include "support/paths.h"

namespace regprof::test {
namespace {

std::string describe(const Sample& sample) {
  std::string text(name(sample.stack_end));
  for (std::size_t index = 0; index < sample.frames.size(); ++index) {
    text += fmt::format(" {:#x} {}", sample.frames[index].address.value, sample.locations[index]->label);
  }
  return text;
}

TEST(Resolvers, OnSeveralThreadsAndLongAfterTheTrackerGiveWhatOneStreamDoes) {
  REQUIRE_TEST_DATA();
  const std::string folder = data_path("recordings/arm64-signal-8k/");
  const StreamOptions options{.search = {.sysroot = folder + "sysroot", .recording_folder = folder}};
  Diagnostics diagnostics;
  std::vector<std::string> expected;
  for (const auto stream = open_samples(folder + "perf.data", options, diagnostics);
       const Sample* sample = stream->next();) {
    expected.push_back(describe(*sample));
  }

  const std::unique_ptr<RecordSource> source = open_recording(folder + "perf.data", diagnostics);
  Tracker tracker(options.search, source->info(), diagnostics);
  const auto ignore = [](const Record&, const Module*) {};
  std::deque<OwnedRecord> records;
  std::vector<Sample> samples;
  while (const Record* next = source->next()) {
    if (!std::holds_alternative<RawSample>(next->body)) {
      tracker.apply(*next, ignore);
      if (std::holds_alternative<MmapRecord>(next->body)) records.emplace_back(*next);
      continue;
    }
    const Record& record = records.emplace_back(*next).record;
    tracker.track(record, std::get<RawSample>(record.body), samples.emplace_back());
  }
  // What the tracker learns later must not reach the samples that it has handed out.
  const std::uint32_t pid = samples.back().raw->pid;
  tracker.apply({.body = MmapRecord{.pid = pid, .tid = pid, .range = {{0}, {UINT64_MAX >> 8}}, .path = "/other"}},
                ignore);

  constexpr std::size_t kThreads = 3;
  std::vector<std::string> resolved(samples.size());
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (std::size_t share = 0; share < kThreads; ++share) {
    threads.emplace_back([&, share] {
      Resolver resolver(options, source->info(), diagnostics);
      std::size_t index = 0;
      for (const OwnedRecord& owned : records) {
        if (!std::holds_alternative<RawSample>(owned.record.body)) {
          resolver.observe(owned.record);
        } else if (const std::size_t own = index++; own % kThreads == share) {
          resolver.resolve(samples[own]);
          resolved[own] = describe(samples[own]);
        }
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(resolved, expected);
  EXPECT_NE(expected[expected.size() / 2].find(" main "), std::string::npos);
}

}  // namespace

}  // namespace regprof::test
