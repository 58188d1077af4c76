#pragma once

#include <optional>

#include "base/bytes.h"

namespace regprof {

namespace limits {
/// Bytes in one decompressed section of an ELF file.
inline constexpr std::uint64_t kSectionBytes = std::uint64_t{4} << 30;
/// Bytes in a decompressed MiniDebugInfo image.
inline constexpr std::uint64_t kMiniDebugInfoBytes = std::uint64_t{256} << 20;
}  // namespace limits

// Each returns none if the data is damaged, or expands to more than `most` bytes. Memory is allocated as output
// appears, so a false size in a header costs little.

[[nodiscard]] std::optional<ByteBuffer> decompress_zlib(Bytes packed, std::uint64_t most);
[[nodiscard]] std::optional<ByteBuffer> decompress_zstd(Bytes packed, std::uint64_t most);
[[nodiscard]] std::optional<ByteBuffer> decompress_xz(Bytes packed, std::uint64_t most);

}  // namespace regprof
