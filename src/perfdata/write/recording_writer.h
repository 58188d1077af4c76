#pragma once

#include <functional>
#include <memory>

#include "base/os/output_file.h"
#include "perfdata/header/recording_info.h"
#include "perfdata/records/record.h"

namespace regprof {

struct WriterOptions {
  bool compress = true;
  std::endian byte_order = std::endian::native;
  /// Write perf's pipe format. An output that cannot seek gets it anyway.
  bool pipe_mode = false;
  /// Once this returns true, writing to a pipe whose reader has stalled fails instead of blocking.
  std::function<bool()> is_interrupted;
};

/// What RecordingInfo::regprof_format says in the files that this version writes, and the newest that it reads.
inline constexpr std::uint32_t kRegprofFormat = 2;

/// Writes a perf.data file that is readable at every moment. Every call throws Error if the disk is full, and what was
/// flushed before stays readable. Only one thread calls it.
class RecordingWriter {
 public:
  /// Writes the header, and all that `info` says, at once. The events are copied and cannot change afterwards. With
  /// more than one, each must sample PERF_SAMPLE_IDENTIFIER (or all have ID in the same place); an event without ids
  /// is given one. Labels, roles and stored names are written if `info.regprof_format` is not zero.
  RecordingWriter(OutputFile file, const RecordingInfo& info, WriterOptions options = {});
  ~RecordingWriter();

  /// Encodes `record`, as `encode_record` describes, for the writer's event whose index is `record.event->index`, or
  /// for the first if `record.event` is null. So a record from another source is converted to this file's layout.
  /// Records come in time order.
  void write(const Record& record);

  /// Restates the capture's facts and the time account, for a reader of the file as far as it is written by then.
  void update(const RecordingInfo& info);

  /// Hands everything so far to the kernel. The first call publishes the file under its name.
  void flush();

  /// Flushes and adds the feature sections from `info`, but for its events. The build ids of the records that were
  /// written are added to `info`'s.
  void finish(const RecordingInfo& info);

  /// Bytes that have reached the file.
  [[nodiscard]] std::uint64_t bytes_written() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regprof
