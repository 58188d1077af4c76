#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/diagnostics.h"
#include "perfdata/records/record_source.h"

namespace regprof {

/// What the reader has learned about the file so far, apart from its records' contents.
struct ContainerFacts {
  bool is_pipe_mode = false;
  bool is_compressed = false;
  /// False if the file is cut off, or its recorder never finished it.
  bool is_complete = true;
  /// By record type, including the types that are not delivered.
  std::map<std::uint32_t, std::uint64_t> record_counts;
  /// The size of each feature section, by its bit.
  std::map<std::uint32_t, std::uint64_t> feature_sizes;
  std::uint64_t malformed_samples = 0;
  /// Samples whose id belongs to none of the events. They are left out.
  std::uint64_t orphan_samples = 0;
  /// Records that came too late to be put in time order.
  std::uint64_t late_records = 0;
};

class RecordingReader : public RecordSource {
 public:
  [[nodiscard]] virtual const ContainerFacts& facts() const = 0;
};

/// Opens a perf.data file, a `perf record --threads` folder, a FIFO, or standard input for "-". A gzip or zstd wrapper
/// is removed. On return `info()` has what the recording says before its first sample. Throws Error if it is no
/// recording; `next()` throws at a corrupt record, once it has given those before it.
[[nodiscard]] std::unique_ptr<RecordingReader> open_recording(const std::string& path, Diagnostics& diagnostics);

/// The same for bytes in memory, which outlive the reader. `name` is what messages call them.
[[nodiscard]] std::unique_ptr<RecordingReader> open_recording(Bytes bytes, const std::string& name,
                                                              Diagnostics& diagnostics);

}  // namespace regprof
