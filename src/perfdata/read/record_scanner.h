#pragma once

#include "perfdata/read/input/record_framer.h"

namespace regprof {

/// Reads one file's records in the order in which they are stored, and decompresses them. A COMPRESSED record is
/// returned itself, and then the records that end inside it, each with the COMPRESSED record's offset.
class RecordScanner {
 public:
  RecordScanner(RecordFramer framer, BlockPool& pool, std::endian order)
      : file_framer_(std::move(framer)), pool_(pool), order_(order) {}

  /// None at the end. Throws Error at corrupt data.
  std::optional<StoredRecord> next();

  /// The block that holds the last record: see RecordFramer::owner.
  [[nodiscard]] const BlockPool::Block& owner() const {
    return is_decompressing_ ? decompressed_framer_->owner() : file_framer_.owner();
  }

  /// After the end: the partial record at which the input stopped, if there is one.
  [[nodiscard]] std::optional<StoredRecord> unfinished() const;
  [[nodiscard]] std::uint64_t offset() const { return file_framer_.offset(); }

 private:
  void start_decompressing(const StoredRecord& record, bool is_whole);
  std::optional<StoredRecord> next_decompressed();

  RecordFramer file_framer_;
  BlockPool& pool_;
  std::endian order_;

  /// One zstd stream runs through all of a file's compressed records, and a record can span two of them.
  std::unique_ptr<Decompressor> decompressor_;
  std::optional<RecordFramer> decompressed_framer_;
  std::uint64_t compressed_offset_ = 0;
  bool is_decompressing_ = false;
  bool is_at_end_ = false;
};

}  // namespace regprof
