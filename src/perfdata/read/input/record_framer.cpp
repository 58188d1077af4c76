#include "perfdata/read/input/record_framer.h"

#include <fmt/format.h>

#include "base/byte_reader.h"
#include "base/prefetch.h"
#include "perfdata/records/perf_abi.h"
#include "perfdata/records/record_codec.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr std::size_t kTracingDataRecordBytes = 16;
constexpr std::uint32_t kSimpleperfTypes = 64;

[[noreturn]] void refuse_record_size(std::uint32_t type, std::uint64_t offset, std::uint64_t size) {
  throw Error(
      fmt::format("the {} record at offset {} has the impossible size {}", record_type_name(type), offset, size),
      "The file is corrupt from there on. Copy it again from where it was recorded.");
}

std::size_t declared_size(const perf_event_header& header) {
  const bool is_simpleperf =
      header.type > record_type::kSimpleperfBase && header.type < record_type::kSimpleperfBase + kSimpleperfTypes;
  return is_simpleperf ? std::size_t{header.misc} << 16 | header.size : header.size;
}

/// The bytes after a record that belong to it although its size leaves them out.
std::uint64_t payload_size(std::uint32_t type, Bytes record, std::endian order) {
  ByteReader body(record.subspan(sizeof(perf_event_header)), order);
  if (type == record_type::kAuxTrace) return body.u64();
  // Old versions of simpleperf put the tracing data inside the record.
  if (type == record_type::kTracingData && record.size() <= kTracingDataRecordBytes) return body.u32();
  return 0;
}

}  // namespace

std::optional<StoredRecord> RecordFramer::next() {
  if (long_bytes_left_ != 0) return continue_long_record();
  if (!holds(sizeof(perf_event_header))) return std::nullopt;
  const perf_event_header header = record_header(held_, order_);
  const std::size_t size = declared_size(header);
  if (size < sizeof header) refuse_record_size(header.type, offset_, size);

  // Each record's position depends on the previous header, so cache misses would come one at a time. Samples with stack
  // dumps all have one size, so the header four records ahead can be predicted.
  prefetch(held_, 4 * size, 128);

  std::uint64_t whole_size = size;
  if (size <= UINT16_MAX) {
    if (!holds(size)) return std::nullopt;
    const std::uint64_t payload = payload_size(header.type, held_.first(size), order_);
    if (payload == 0) return StoredRecord{header.type, take(size), offset_ - size};
    if (payload > INT64_MAX) refuse_record_size(header.type, offset_, payload);
    whole_size += payload;
  }
  if (header.type != record_type::kAuxTrace && whole_size > limits::kLongRecordBytes) {
    refuse_record_size(header.type, offset_, whole_size);
  }
  long_record_ = {.type = header.type, .offset = offset_};
  long_bytes_left_ = whole_size;
  gathered_.clear();
  return continue_long_record();
}

std::optional<StoredRecord> RecordFramer::continue_long_record() {
  while (long_bytes_left_ != 0) {
    if (!holds(1)) return std::nullopt;
    const Bytes piece = take(std::min<std::uint64_t>(long_bytes_left_, held_.size()));
    long_bytes_left_ -= piece.size();
    if (long_record_.type != record_type::kAuxTrace) gathered_.insert(gathered_.end(), piece.begin(), piece.end());
  }
  long_record_.bytes = gathered_;
  return long_record_;
}

std::optional<StoredRecord> RecordFramer::unfinished() const {
  if (long_bytes_left_ != 0) return long_record_;
  if (held_.empty()) return std::nullopt;
  return StoredRecord{ByteReader(held_, order_).u32(), held_, offset_};
}

Bytes RecordFramer::take(std::size_t size) {
  const Bytes taken = held_.first(size);
  held_ = held_.subspan(size);
  offset_ += size;
  return taken;
}

bool RecordFramer::refill(std::size_t size) {
  if (!block_ || size > static_cast<std::size_t>(block_.get() + BlockPool::kBlockBytes - held_.data())) {
    BlockPool::Block fresh = pool_->acquire();
    std::ranges::copy(held_, fresh.get());
    held_ = {fresh.get(), held_.size()};
    pool_->seal(std::exchange(block_, std::move(fresh)));
  }
  while (held_.size() < size) {
    const std::size_t used = static_cast<std::size_t>(held_.data() - block_.get()) + held_.size();
    const std::size_t count = stream_->read({block_.get() + used, BlockPool::kBlockBytes - used});
    if (count == 0) return false;
    held_ = {held_.data(), held_.size() + count};
  }
  return true;
}

}  // namespace regprof
