#include "elf/decompress.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

namespace regprof {
namespace {

struct Inflated {
  std::size_t size = 0;
  bool is_finished = false;
};

/// Calls `fill` with more output space until it is done. If it stops early without filling the space, the data is
/// damaged.
template <class Fill>
std::optional<ByteBuffer> inflate_in_steps(Bytes packed, std::uint64_t most, Fill fill) {
  constexpr std::size_t kStep = std::size_t{256} << 10;
  constexpr std::uint64_t kUsualRatio = 8;
  ByteBuffer out;
  out.reserve(std::min(most + 1, kUsualRatio * packed.size()));
  while (out.size() <= most) {
    const std::size_t used = out.size();
    const std::size_t room = std::min<std::uint64_t>(kStep, most + 1 - used);
    out.resize(used + room);
    const Inflated step = fill(std::span(out).subspan(used));
    out.resize(used + step.size);
    if (step.is_finished && out.size() <= most) return out;
    if (step.size < room) break;
  }
  return std::nullopt;
}

}  // namespace

std::optional<ByteBuffer> decompress_zlib(Bytes packed, std::uint64_t most) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) return std::nullopt;
  // libdeflate is three times as fast as zlib, but cannot resume. If the buffer is too small, start again with a larger
  // one.
  constexpr std::uint64_t kFirstRoom = std::uint64_t{8} << 20;
  for (std::uint64_t room = kFirstRoom;; room *= 8) {
    ByteBuffer out(std::min(room, most));
    std::size_t size = 0;
    const libdeflate_result result =
        libdeflate_zlib_decompress(inflater.get(), packed.data(), packed.size(), out.data(), out.size(), &size);
    if (result == LIBDEFLATE_SUCCESS) {
      out.resize(size);
      out.shrink_to_fit();
      return out;
    }
    if (result != LIBDEFLATE_INSUFFICIENT_SPACE || room >= most) return std::nullopt;
  }
}

std::optional<ByteBuffer> decompress_zstd(Bytes packed, std::uint64_t most) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> stream(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!stream) return std::nullopt;
  ZSTD_inBuffer in{packed.data(), packed.size(), 0};
  return inflate_in_steps(packed, most, [&](std::span<std::byte> room) {
    ZSTD_outBuffer out{room.data(), room.size(), 0};
    // Linkers that compress in parallel write several frames, and each call ends at a frame's end.
    std::size_t pending = 0;
    do {
      pending = ZSTD_decompressStream(stream.get(), &out, &in);
    } while (pending == 0 && in.pos < in.size);
    return ZSTD_isError(pending) != 0 ? Inflated{} : Inflated{out.pos, pending == 0};
  });
}

std::optional<ByteBuffer> decompress_xz(Bytes packed, std::uint64_t most) {
  constexpr std::uint64_t kDictionaryBytes = std::uint64_t{128} << 20;
  lzma_stream stream{};
  if (lzma_stream_decoder(&stream, kDictionaryBytes, 0) != LZMA_OK) return std::nullopt;
  const std::unique_ptr<lzma_stream, decltype(&lzma_end)> cleanup(&stream, lzma_end);
  stream.next_in = reinterpret_cast<const std::uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  return inflate_in_steps(packed, most, [&](std::span<std::byte> room) {
    stream.next_out = reinterpret_cast<std::uint8_t*>(room.data());
    stream.avail_out = room.size();
    const lzma_ret status = lzma_code(&stream, LZMA_FINISH);
    return Inflated{room.size() - stream.avail_out, status == LZMA_STREAM_END};
  });
}

}  // namespace regprof
