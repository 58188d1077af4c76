#include "perfdata/read/input/block_pool.h"

#include <sys/mman.h>
#include <unistd.h>

#include "perfdata/read/input/byte_stream.h"

namespace regprof {

/// A block's deleter. It records whether the block is in memory or in the scratch file.
struct BlockPool::Lease {
  BlockPool* pool;
  std::optional<std::uint64_t> scratch_offset;

  void operator()(std::byte* block) const {
    if (scratch_offset) {
      munmap(block, kBlockBytes);
      pool->free_scratch_offsets_.push_back(*scratch_offset);
    } else {
      --pool->blocks_in_memory_;
      pool->free_blocks_.push_back(block);
    }
  }
};

BlockPool::~BlockPool() {
  for (std::byte* block : free_blocks_) munmap(block, kBlockBytes);
}

BlockPool::Block BlockPool::acquire() {
  if (free_blocks_.empty()) {
    void* memory = mmap(nullptr, kBlockBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    free_blocks_.push_back(static_cast<std::byte*>(memory));
  }
  std::byte* const block = free_blocks_.back();
  free_blocks_.pop_back();
  ++blocks_in_memory_;
  return {block, Lease{this}};
}

void BlockPool::seal(Block block) {  // NOLINT(performance-unnecessary-value-param): the caller gives its share up.
  if (block.use_count() <= 1 || blocks_in_memory_ <= kMemoryBlocks) return;
  if (!scratch_) scratch_ = open_scratch_file();
  if (free_scratch_offsets_.empty()) {
    if (scratch_size_ >= limits::kWaitingBytesOnDisk) return;
    free_scratch_offsets_.push_back(std::exchange(scratch_size_, scratch_size_ + kBlockBytes));
  }
  const auto offset = static_cast<off_t>(free_scratch_offsets_.back());
  if (pwrite(scratch_.get(), block.get(), kBlockBytes, offset) != static_cast<ssize_t>(kBlockBytes)) return;
  if (mmap(block.get(), kBlockBytes, PROT_READ, MAP_SHARED | MAP_FIXED, scratch_.get(), offset) == MAP_FAILED) {
    throw std::bad_alloc();
  }
  std::get_deleter<Lease>(block)->scratch_offset = free_scratch_offsets_.back();
  free_scratch_offsets_.pop_back();
  --blocks_in_memory_;
}

}  // namespace regprof
