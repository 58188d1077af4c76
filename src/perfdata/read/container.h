#pragma once

#include <deque>

#include "perfdata/read/input/recording_input.h"
#include "perfdata/read/metadata_reader.h"
#include "perfdata/read/record_scanner.h"

namespace regprof {

/// Finds the records in a recording's files, and gives them in the order in which they are stored.
class Container {
 public:
  /// Reads a file's sections into `metadata`.
  Container(RecordingInput& input, MetadataReader& metadata, BlockPool& pool, ContainerFacts& facts,
            Diagnostics& diagnostics);

  /// None at the end, with a warning if the file is truncated. Throws Error at corrupt data.
  std::optional<StoredRecord> next();
  /// The block that holds the last record: see RecordFramer::owner.
  [[nodiscard]] const BlockPool::Block& owner() const { return scanner_->owner(); }

  /// Whether FINISHED_ROUND records can be used for ordering. With `perf record --threads` each covers only its own
  /// file.
  [[nodiscard]] bool has_rounds() const { return !has_thread_files_; }

 private:
  enum class Ending : std::uint8_t {
    declared,    ///< The header gives the size, and all of it is there.
    truncated,   ///< The header gives a size that passes the end of the file.
    unfinished,  ///< The recorder never wrote the size.
    unsized,     ///< The format has no size.
  };

  /// A contiguous range of records: the data section, a thread's file, or simpleperf's initial mappings.
  struct Part {
    std::string name;
    Bytes bytes;
    std::uint64_t offset = 0;
    Ending ending = Ending::unsized;
  };

  void add_file_parts(MetadataReader& metadata);
  void start_part();
  void end_part();

  RecordingInput& input_;
  BlockPool& pool_;
  ContainerFacts& facts_;
  Diagnostics& diagnostics_;
  /// The parts that remain. `scanner_` reads the first.
  std::deque<Part> parts_;
  std::optional<RecordScanner> scanner_;
  bool has_thread_files_ = false;
};

}  // namespace regprof
