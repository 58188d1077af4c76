#pragma once

#include <memory>

#include "base/byte_writer.h"

struct ZSTD_CCtx_s;

namespace regprof {

/// Packs records into COMPRESSED records as perf does: one zstd frame that is flushed but never ended, so that a stack
/// costs little if it was seen a few seconds ago, and yet each flush leaves a file that can be read to its end.
class RecordCompressor {
 public:
  explicit RecordCompressor(bool has_stack_dumps);

  void pack(Bytes records, ByteWriter& out);

  /// The section by which perf knows that it must decompress.
  [[nodiscard]] ByteBuffer feature_section(std::endian order) const;

 private:
  std::int32_t level_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
  ByteBuffer payload_;
  std::uint64_t input_bytes_ = 0;
  std::uint64_t output_bytes_ = 0;
};

}  // namespace regprof
