#pragma once

#include "attribute/stored.h"
#include "perfdata/write/recording_writer.h"
#include "stream/sample_stream.h"

namespace regprof {

/// What a file keeps of each sample besides its stack's frames.
struct KeptFields {
  /// Masks of perf slots. A call event keeps every user register, since its arguments are its point.
  std::uint64_t user_slots = 0;
  std::uint64_t intr_slots = 0;
  /// Stack bytes hold the program's secrets.
  bool stack_bytes = false;
};

struct SinkOptions {
  KeptFields kept;
  WriterOptions writer;
  std::vector<std::string> command_line;
  std::map<std::string, std::string> labels;
};

/// Writes what a stream gives as one of regprof's recordings: corrected and unwound samples, and their names.
class RecordingSink {
 public:
  RecordingSink(OutputFile file, SampleStream& stream, const SinkOptions& options);

  void add(const Sample& sample);
  void add(const Record& record);
  /// Begins a file in the middle of a stream, with the threads and mappings that there are by now.
  void add_current_state();

  void flush() { writer_.flush(); }
  void finish();
  [[nodiscard]] std::uint64_t bytes_written() const { return writer_.bytes_written(); }

 private:
  void add_mapping(Record record, MmapRecord mapping);
  Words corrected_branches(const Sample& sample);

  SampleStream& stream_;
  RecordingInfo info_;
  std::optional<Abi> kernel_abi_;
  bool shows_kernel_;
  RecordingWriter writer_;
  SampleStorer storer_;
  std::vector<std::uint64_t> branches_;
};

}  // namespace regprof
