#pragma once

#include "attribute/stored/stored_sample.h"
#include "model/sample.h"
#include "perfdata/write/recording_writer.h"
#include "record/kept_counts.h"
#include "symbols/stored/name_collector.h"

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
  /// What the stream's account had before this file's first sample.
  TimeAccount earlier_time;
  /// In place of the stream's. The wall clock can be set while a recording runs, and goes on during a suspend.
  std::optional<ClockReference> clock{};
  /// The stream is a reader's, which has the samples of `peak` and `unfreed`, and no releases.
  bool has_held_blocks = false;
};

/// Writes what a stream gives as one of regprof's recordings: corrected and unwound samples, and their names.
class RecordingSink {
 public:
  /// `source` describes the stream. It and `names` outlive the sink, and `names` must see the stream's records.
  RecordingSink(OutputFile file, const RecordingInfo& source, NameCollector& names, const SinkOptions& options);

  void add(const Sample& sample);
  /// As a RecordObserver gets them.
  void add(const Record& record, const Module* module);

  /// Notes a mapped file that the recorder has no permission to read.
  void add_unreadable_file(const std::string& path);
  /// For a file that lacks some of the stream's samples.
  void mark_as_filtered() { info_.capture.is_filtered = true; }

  void flush();
  void finish();
  [[nodiscard]] std::uint64_t bytes_written() const { return writer_.bytes_written(); }

 private:
  void add_mapping(Record record, MmapRecord mapping, const Module* module);
  Words corrected_branches(const Sample& sample);
  void update_account();
  void index(const Sample& sample);

  const RecordingInfo& source_;
  NameCollector& names_;
  RecordingInfo info_;
  bool shows_kernel_;
  TimeAccount earlier_time_;
  RecordingWriter writer_;
  SampleStorer storer_;
  KeptCounts kept_counts_;
  /// These go into the file at its finish.
  LabelIndex label_index_;
  std::optional<std::pair<std::uint64_t, std::uint64_t>> sample_times_;
  std::vector<std::uint64_t> branches_;
};

}  // namespace regprof
