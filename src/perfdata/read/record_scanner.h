#pragma once

#include "perfdata/read/input/record_framer.h"

namespace regprof {

/// Gives one file's records in the order in which they are stored. Each compressed record is followed by those that
/// it completes, which carry its offset.
class RecordScanner {
 public:
  RecordScanner(RecordFramer framer, BlockPool& pool, std::endian order)
      : outer_(std::move(framer)), pool_(pool), order_(order) {}

  /// None at the end. Throws Error at corrupt data.
  std::optional<StoredRecord> next();

  /// As RecordFramer::owner.
  [[nodiscard]] const BlockPool::Block& owner() const { return is_unpacking_ ? inner_->owner() : outer_.owner(); }

  /// At the end: the record that the input ended in, if it did.
  [[nodiscard]] std::optional<StoredRecord> unfinished() const;
  [[nodiscard]] std::uint64_t offset() const { return outer_.offset(); }

 private:
  void unpack(const StoredRecord& record, bool is_whole);
  std::optional<StoredRecord> next_unpacked();

  RecordFramer outer_;
  BlockPool& pool_;
  std::endian order_;

  /// One zstd stream runs through all of a file's compressed records, and a record can span two of them.
  std::unique_ptr<Decompressor> decompressor_;
  std::optional<RecordFramer> inner_;
  std::uint64_t packed_offset_ = 0;
  bool is_unpacking_ = false;
  bool is_at_end_ = false;
};

}  // namespace regprof
