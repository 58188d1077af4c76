#pragma once

#include <memory>
#include <vector>

#include "base/os/file.h"

namespace regprof {

namespace limits {
/// Records from a pipe or a decompressor that are queued in memory for time ordering. More than this spills to a
/// scratch file.
inline constexpr std::size_t kWaitingBytesInMemory = std::size_t{48} << 20;
/// At this limit the oldest record is delivered, although an older one could still come.
inline constexpr std::uint64_t kWaitingBytesOnDisk = std::uint64_t{8} << 30;
}  // namespace limits

/// Memory for bytes that arrive as a stream and are used in another order. The pool outlives its blocks.
class BlockPool {
 public:
  static constexpr std::size_t kBlockBytes = std::size_t{1} << 20;
  /// Points to kBlockBytes bytes, which return to the pool with the last copy.
  using Block = std::shared_ptr<std::byte>;

  BlockPool() = default;
  BlockPool(const BlockPool&) = delete;
  BlockPool& operator=(const BlockPool&) = delete;
  ~BlockPool();

  [[nodiscard]] Block acquire();

  /// Declares that `block` will not be written again. If it is still referenced and memory is short, it is written to
  /// the scratch file and mapped back at the same address, so views into it stay valid.
  void seal(Block block);

  /// Whether blocks must be released before more input is read.
  [[nodiscard]] bool is_exhausted() const { return blocks_in_memory_ > kMemoryBlocks + kSpareBlocks; }

 private:
  static constexpr std::size_t kMemoryBlocks = limits::kWaitingBytesInMemory / kBlockBytes;
  static constexpr std::size_t kSpareBlocks = 4;

  struct Lease;

  FileDescriptor scratch_;
  std::vector<std::byte*> free_blocks_;
  std::vector<std::uint64_t> free_scratch_offsets_;
  std::uint64_t scratch_size_ = 0;
  std::size_t blocks_in_memory_ = 0;
};

}  // namespace regprof
