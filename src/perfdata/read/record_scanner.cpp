#include "perfdata/read/record_scanner.h"

#include <fmt/format.h>

#include "base/byte_reader.h"
#include "perfdata/records/perf_abi.h"
#include "regprof/error.h"

namespace regprof {
namespace {

bool is_compressed_record(const StoredRecord& record) {
  return record.type == record_type::kCompressed || record.type == record_type::kCompressed2;
}

}  // namespace

std::optional<StoredRecord> RecordScanner::next() {
  if (is_decompressing_) {
    if (std::optional<StoredRecord> record = next_decompressed()) return record;
    is_decompressing_ = false;
  }
  if (is_at_end_) return std::nullopt;
  const std::optional<StoredRecord> record = file_framer_.next();
  if (record) {
    // The caller sees the compressed record too, for which `owner()` does not matter.
    if (is_compressed_record(*record)) start_decompressing(*record, true);
    return record;
  }
  is_at_end_ = true;
  // The whole zstd blocks of a record that was cut off still decode.
  const std::optional<StoredRecord> cut = file_framer_.unfinished();
  if (!cut || !is_compressed_record(*cut)) return std::nullopt;
  start_decompressing(*cut, false);
  return next_decompressed();
}

void RecordScanner::start_decompressing(const StoredRecord& record, bool is_whole) {
  ByteReader in(record.bytes, order_);
  in.skip(sizeof(perf_event_header));
  // COMPRESSED2 is padded to a multiple of eight bytes, so it starts with the size of its data.
  const std::uint64_t size = record.type == record_type::kCompressed2 ? in.u64() : in.remaining();
  if (is_whole && (!in.ok() || size > in.remaining())) {
    throw Error(fmt::format("the COMPRESSED2 record at offset {} has the impossible size {}", record.offset, size),
                "The file is corrupt from there on. Copy it again from where it was recorded.");
  }
  if (!decompressor_) {
    decompressor_ = make_zstd_decompressor();
    decompressed_framer_.emplace(*decompressor_, pool_, 0, order_);
  }
  decompressor_->feed(in.bytes(std::min<std::uint64_t>(size, in.remaining())));
  compressed_offset_ = record.offset;
  is_decompressing_ = true;
}

std::optional<StoredRecord> RecordScanner::next_decompressed() {
  try {
    std::optional<StoredRecord> record = decompressed_framer_->next();
    if (record) record->offset = compressed_offset_;
    return record;
  } catch (const Error& error) {
    throw Error(fmt::format("in the COMPRESSED record at offset {}, {}", compressed_offset_, error.what()),
                error.remedy());
  }
}

std::optional<StoredRecord> RecordScanner::unfinished() const {
  if (std::optional<StoredRecord> record = file_framer_.unfinished()) return record;
  if (!decompressed_framer_ || !decompressed_framer_->unfinished()) return std::nullopt;
  return StoredRecord{.type = record_type::kCompressed, .offset = compressed_offset_};
}

}  // namespace regprof
