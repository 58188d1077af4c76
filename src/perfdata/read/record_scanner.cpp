#include "perfdata/read/record_scanner.h"

#include <fmt/format.h>

#include "base/byte_reader.h"
#include "perfdata/records/perf_abi.h"
#include "regprof/error.h"

namespace regprof {
namespace {

bool is_packed(const StoredRecord& record) {
  return record.type == record_type::kCompressed || record.type == record_type::kCompressed2;
}

}  // namespace

std::optional<StoredRecord> RecordScanner::next() {
  if (is_unpacking_) {
    if (std::optional<StoredRecord> record = next_unpacked()) return record;
    is_unpacking_ = false;
  }
  if (is_at_end_) return std::nullopt;
  const std::optional<StoredRecord> record = outer_.next();
  if (record) {
    // The caller sees the compressed record too, for which `owner()` does not matter.
    if (is_packed(*record)) unpack(*record, true);
    return record;
  }
  is_at_end_ = true;
  // The whole zstd blocks of a record that was cut off still decode.
  const std::optional<StoredRecord> cut = outer_.unfinished();
  if (!cut || !is_packed(*cut)) return std::nullopt;
  unpack(*cut, false);
  return next_unpacked();
}

void RecordScanner::unpack(const StoredRecord& record, bool is_whole) {
  ByteReader in(record.bytes, order_);
  in.skip(sizeof(perf_event_header));
  // The second kind is padded to a multiple of eight, so it has the true size first.
  const std::uint64_t size = record.type == record_type::kCompressed2 ? in.u64() : in.remaining();
  if (is_whole && (!in.ok() || size > in.remaining())) {
    throw Error(fmt::format("the COMPRESSED2 record at offset {} has the impossible size {}", record.offset, size),
                "The file is corrupt from there on. Copy it again from where it was recorded.");
  }
  if (!decompressor_) {
    decompressor_ = make_zstd_decompressor();
    inner_.emplace(*decompressor_, pool_, 0, order_);
  }
  decompressor_->feed(in.bytes(std::min<std::uint64_t>(size, in.remaining())));
  packed_offset_ = record.offset;
  is_unpacking_ = true;
}

std::optional<StoredRecord> RecordScanner::next_unpacked() {
  try {
    std::optional<StoredRecord> record = inner_->next();
    if (record) record->offset = packed_offset_;
    return record;
  } catch (const Error& error) {
    throw Error(fmt::format("in the COMPRESSED record at offset {}, {}", packed_offset_, error.what()), error.remedy());
  }
}

std::optional<StoredRecord> RecordScanner::unfinished() const {
  if (std::optional<StoredRecord> record = outer_.unfinished()) return record;
  if (!inner_ || !inner_->unfinished()) return std::nullopt;
  return StoredRecord{.type = record_type::kCompressed, .offset = packed_offset_};
}

}  // namespace regprof
