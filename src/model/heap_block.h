#pragma once

// How a recording tells of the heap. Each sample of an `allocation` event is a block, and a sample of the `release`
// event ends one. The two events after an `allocation` event have the role `held`: the blocks that were in use at the
// peak, and those that were never freed. A recorder writes no samples of these two.

#include <optional>

#include "base/byte_reader.h"
#include "base/byte_writer.h"
#include "model/raw_sample.h"

namespace regprof {

/// The raw data of such a sample.
struct BlockTag {
  enum class Scope : std::uint8_t {
    one_block,
    /// Releases were lost, so nothing is known of the blocks up to this id that have not had theirs.
    all_up_to,
    /// Its process has begun another program. That is told this way too, since the kernel's record can be lost.
    whole_process,
  };

  Scope scope = Scope::one_block;
  /// Unique in a recording, and in all files of a rotated one.
  std::uint64_t id = 0;

  void write(ByteBuffer& bytes) const {
    bytes.clear();
    ByteWriter out(bytes, std::endian::little);
    out.u32(static_cast<std::uint32_t>(scope));
    out.u64(id);
  }

  [[nodiscard]] static std::optional<BlockTag> of(const RawSample& sample) {
    ByteReader in(sample.raw_data, std::endian::little);
    const std::uint32_t scope = in.u32();
    const std::uint64_t id = in.u64();
    if (!in.ok() || scope > static_cast<std::uint32_t>(Scope::whole_process)) return std::nullopt;
    return BlockTag{static_cast<Scope>(scope), id};
  }
};

}  // namespace regprof
