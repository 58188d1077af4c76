#include "format/record_compressor.h"

#include <fmt/core.h>
#include <zstd.h>

#include "format/perf_abi.h"
#include "format/record_codec.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr int kZstdLevel = 3;
/// 2 MiB holds several seconds of stacks.
constexpr int kZstdWindowLog = 21;
constexpr std::uint32_t kZstdMethod = 1;

}  // namespace

RecordCompressor::RecordCompressor()
    : context_(ZSTD_createCCtx(), ZSTD_freeCCtx), payload_(kMaxRecordBytes - sizeof(perf_event_header)) {
  if (!context_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kZstdLevel);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_windowLog, kZstdWindowLog);
}

void RecordCompressor::pack(Bytes records, ByteWriter& out) {
  ZSTD_inBuffer input{records.data(), records.size(), 0};
  std::size_t unflushed = 0;
  do {
    ZSTD_outBuffer output{payload_.data(), payload_.size(), 0};
    unflushed = ZSTD_compressStream2(context_.get(), &output, &input, ZSTD_e_flush);
    if (ZSTD_isError(unflushed) != 0) throw Error(fmt::format("cannot compress: {}", ZSTD_getErrorName(unflushed)));
    if (output.pos == 0) continue;
    out.u32(record_type::kCompressed);
    out.u16(0);
    out.write(static_cast<std::uint16_t>(sizeof(perf_event_header) + output.pos));
    out.bytes(Bytes(payload_).first(output.pos));
    output_bytes_ += output.pos;
  } while (unflushed != 0 || input.pos < input.size);
  input_bytes_ += records.size();
}

ByteBuffer RecordCompressor::feature_section(std::endian order) const {
  ByteBuffer section;
  ByteWriter out(section, order);
  out.u32(0);  // The section's version.
  out.u32(kZstdMethod);
  out.u32(kZstdLevel);
  out.write(static_cast<std::uint32_t>(output_bytes_ == 0 ? 0 : input_bytes_ / output_bytes_));
  // perf decompresses each record in one call, and loses what that leaves behind in a buffer that is exactly full.
  out.write(static_cast<std::uint32_t>(kMostInputBytes + kMaxRecordBytes));
  return section;
}

}  // namespace regprof
