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

  /// None at the end, after a warning if that came too soon. Throws Error at corrupt data.
  std::optional<StoredRecord> next();
  /// As RecordFramer::owner.
  [[nodiscard]] const BlockPool::Block& owner() const { return scanner_->owner(); }

  /// Whether a FINISHED_ROUND record speaks for all the records, which it does not where threads wrote several files.
  [[nodiscard]] bool has_rounds() const { return !has_thread_files_; }

 private:
  enum class Ending : std::uint8_t {
    declared,   ///< The header gives the size, and all of it is there.
    cut,        ///< The header gives a size that passes the end of the file.
    abandoned,  ///< The recorder never wrote the size.
    open,       ///< The format has no size.
  };

  /// A stretch of records.
  struct Part {
    std::string name;
    Bytes bytes;
    std::uint64_t offset = 0;
    Ending ending = Ending::open;
  };

  void add_file_parts(MetadataReader& metadata);
  void start_part();
  void end_part();

  RecordingInput& input_;
  BlockPool& pool_;
  ContainerFacts& facts_;
  Diagnostics& diagnostics_;
  /// The first is being scanned.
  std::deque<Part> parts_;
  std::optional<RecordScanner> scanner_;
  bool has_thread_files_ = false;
};

}  // namespace regprof
