#pragma once

#include <optional>

#include "perfdata/read/input/block_pool.h"
#include "perfdata/read/input/byte_stream.h"

namespace regprof {

namespace limits {
/// Tracing data, a kernel's symbols or a feature section, where they come as records.
inline constexpr std::size_t kLongRecordBytes = std::size_t{256} << 20;
}  // namespace limits

/// A record as it is stored.
struct StoredRecord {
  std::uint32_t type = 0;
  /// With the header, and with the tracing data that follows its record.
  Bytes bytes;
  /// Where it starts in the input.
  std::uint64_t offset = 0;
};

/// Cuts bytes, mapped or streamed, into records without copying them.
class RecordFramer {
 public:
  /// `offset` is where the first byte lies in its file.
  RecordFramer(Bytes bytes, std::uint64_t offset, std::endian order) : held_(bytes), offset_(offset), order_(order) {}
  RecordFramer(ByteStream& stream, BlockPool& pool, std::uint64_t offset, std::endian order)
      : stream_(&stream), pool_(&pool), offset_(offset), order_(order) {}

  /// None if the input has run dry; a later call goes on if it has more by then. Throws Error at an impossible size.
  std::optional<StoredRecord> next();

  /// A copy of this keeps the last record's bytes alive past the next call, if it is one of at most 64 KiB. Null
  /// where they are mapped.
  [[nodiscard]] const BlockPool::Block& owner() const { return block_; }

  /// Once dry: the start of the record in which the input ended, if it did.
  [[nodiscard]] std::optional<StoredRecord> unfinished() const;
  [[nodiscard]] std::uint64_t offset() const { return offset_; }

 private:
  /// Whether `size` bytes are held, after reading more if need be.
  bool holds(std::size_t size) { return held_.size() >= size || (stream_ != nullptr && refill(size)); }
  bool refill(std::size_t size);
  Bytes take(std::size_t size);
  std::optional<StoredRecord> continue_long_record();

  ByteStream* stream_ = nullptr;
  BlockPool* pool_ = nullptr;
  BlockPool::Block block_;
  Bytes held_;
  std::uint64_t offset_;
  std::endian order_;

  /// A record that is longer than its 16-bit size can say is gathered here, or for a hardware trace passed over.
  StoredRecord long_record_;
  ByteBuffer gathered_;
  std::uint64_t long_bytes_left_ = 0;
};

}  // namespace regprof
