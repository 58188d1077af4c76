#pragma once

#include <optional>

#include "perfdata/read/input/block_pool.h"
#include "perfdata/read/input/byte_stream.h"

namespace regprof {

namespace limits {
/// The size of tracing data, kernel symbols or a feature section that is stored as records.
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

  /// None if no whole record is available; a later call continues if the stream has more by then. Throws Error at an
  /// impossible size.
  std::optional<StoredRecord> next();

  /// The block that holds the last record. Copy it to keep the record's bytes valid past the next call, which works for
  /// records of up to 64 KiB. Null for mapped input, whose bytes stay valid anyway.
  [[nodiscard]] const BlockPool::Block& owner() const { return block_; }

  /// After `next` has returned none: the partial record at which the input stopped, if there is one.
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

  /// A record whose payload follows its 16-bit size is assembled here. The payload of a hardware trace is skipped
  /// instead.
  StoredRecord long_record_;
  ByteBuffer gathered_;
  std::uint64_t long_bytes_left_ = 0;
};

}  // namespace regprof
