#pragma once

// What the tests of this folder share: reading a recording to its end, and making small ones.

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "perfdata/read/recording_reader.h"
#include "perfdata/write/recording_writer.h"

namespace regprof::test {

/// What is left of a sample once its reader has moved on.
struct SampleCopy {
  std::size_t event = 0;
  std::uint64_t ip = 0;
  std::uint64_t time_ns = 0;
  Mode mode = Mode::unknown;
  std::vector<std::uint64_t> callchain;

  bool operator==(const SampleCopy&) const = default;
};

struct Reading {
  RecordingInfo info;
  ContainerFacts facts;
  std::vector<SampleCopy> samples;
  std::uint64_t lost = 0;
  /// One a line.
  std::string warnings;
  /// What stopped the reading, with its remedy.
  std::string error;
};

Reading read_path(const std::string& path, const std::function<void(const Record&)>& observer = {});
Reading read_bytes(std::string_view bytes);
/// Through a real pipe.
Reading read_piped(std::string_view bytes);

std::vector<std::uint64_t> copy_of(Words words);

/// One cpu-clock event whose samples have an id, an IP, a thread, a time, a period and a callchain.
RecordingInfo simple_info();
/// The views point into `callchain`.
Record simple_sample(std::uint64_t time_ns, const std::vector<std::uint64_t>& callchain = {});

/// The bytes of a finished recording.
std::string write_recording(const RecordingInfo& info, const WriterOptions& options,
                            const std::function<void(RecordingWriter&)>& write);

}  // namespace regprof::test

#define EXPECT_CONTAINS(text, part) EXPECT_NE(std::string_view(text).find(part), std::string_view::npos) << (text)
