#include "perfdata/write/record_compressor.h"

#include <fmt/format.h>
#include <zstd.h>

#include <algorithm>

#include "perfdata/records/perf_abi.h"
#include "perfdata/records/record_codec.h"
#include "regprof/error.h"

namespace regprof {
namespace {

/// Callchains are small, so a slower level is affordable. Stack dumps arrive too fast for it.
constexpr int kLevelForCallchains = 3;
constexpr int kLevelForStackDumps = 1;
/// 2 MiB holds several seconds of stacks.
constexpr int kZstdWindowLog = 21;
constexpr std::uint32_t kZstdMethod = 1;
/// perf stops at a COMPRESSED record that yields no output, so a zstd block must never span two records.
constexpr std::size_t kSliceBytes = 65000;
static_assert(ZSTD_COMPRESSBOUND(kSliceBytes) <= kMaxRecordBytes - sizeof(perf_event_header));

}  // namespace

RecordCompressor::RecordCompressor(bool has_stack_dumps)
    : level_(has_stack_dumps ? kLevelForStackDumps : kLevelForCallchains),
      context_(ZSTD_createCCtx(), ZSTD_freeCCtx),
      payload_(kMaxRecordBytes - sizeof(perf_event_header)) {
  if (!context_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, level_);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_windowLog, kZstdWindowLog);
}

void RecordCompressor::pack(Bytes records, ByteWriter& out) {
  for (std::size_t start = 0; start < records.size(); start += kSliceBytes) {
    ZSTD_inBuffer input{records.data() + start, std::min(kSliceBytes, records.size() - start), 0};
    ZSTD_outBuffer output{payload_.data(), payload_.size(), 0};
    const std::size_t status = ZSTD_compressStream2(context_.get(), &output, &input, ZSTD_e_flush);
    if (status != 0) throw Error(fmt::format("cannot compress: {}", ZSTD_getErrorName(status)));
    out.u32(record_type::kCompressed);
    out.u16(0);
    out.write(static_cast<std::uint16_t>(sizeof(perf_event_header) + output.pos));
    out.bytes(Bytes(payload_).first(output.pos));
    output_bytes_ += output.pos;
  }
  input_bytes_ += records.size();
}

ByteBuffer RecordCompressor::feature_section(std::endian order) const {
  ByteBuffer section;
  ByteWriter out(section, order);
  out.u32(0);  // The section's version.
  out.u32(kZstdMethod);
  out.write(level_);
  out.write(static_cast<std::uint32_t>(output_bytes_ == 0 ? 0 : input_bytes_ / output_bytes_));
  out.u32(1U << 16);  // perf gives each record a buffer of this size, which must not come out exactly full.
  return section;
}

}  // namespace regprof
