#pragma once

// Works out what became of each block from a recording's allocations, releases and tasks.
//
// The heap is that of all recorded processes together. A block leaves it when it is freed, when its process calls exec,
// or when that ends, and only in the last case is it unfreed. The peak is the first moment at which the heap was
// largest. Time is counted in allocations for that, since the heap grows only at those.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>
#include <vector>

#include "perfdata/records/record.h"

namespace regprof {

struct BlockFate {
  /// As in RawSample.
  std::uint64_t held_until_ns = 0;
  /// How much of its weight was in use at the peak, and how much was never freed. None is not the same as an empty
  /// block.
  std::optional<std::uint64_t> at_peak;
  std::optional<std::uint64_t> unfreed;
};

class HeapLedger {
 public:
  /// For every record, in time order.
  void observe(const Record& record);

  /// How many samples of `allocation` events there have been. Each has the number that this had before it.
  [[nodiscard]] std::uint64_t block_count() const { return blocks_.size(); }
  /// Once all records have been observed. `sample` is the one with that number.
  [[nodiscard]] BlockFate fate_of(std::uint64_t number, const Event& event, const RawSample& sample) const;
  /// The blocks whose release may have been lost. They do not count as unfreed.
  [[nodiscard]] std::uint64_t doubted_count() const { return doubted_count_; }

 private:
  struct Block {
    std::uint64_t held_until_ns = UINT64_MAX;
    /// The block count when it left the heap.
    std::uint64_t left_at : 63 = INT64_MAX;
    std::uint64_t is_unfreed : 1 = 1;
  };
  struct LiveBlock {
    std::uint64_t number = 0;
    std::uint64_t weight = 0;
    std::uint32_t heap = 0;
  };
  /// Each `allocation` event has its own.
  struct Heap {
    std::uint64_t total = 0;
    std::uint64_t peak = 0;
    /// The block count then.
    std::uint64_t peak_at = 0;
  };
  struct Process {
    absl::flat_hash_set<std::uint32_t> threads;
    /// By id.
    absl::flat_hash_map<std::uint64_t, LiveBlock> blocks;
  };
  struct PartialRelease {
    std::uint64_t at = 0;
    std::uint64_t bytes = 0;
  };

  void allocate(const Event& event, const RawSample& sample);
  void release(const RawSample& sample);
  void doubt_up_to(std::uint64_t id, std::uint64_t time_ns);
  void follow_task(const TaskRecord& task, std::uint64_t time_ns);
  void end_program(std::uint32_t pid, std::uint64_t time_ns, bool leaves_unfreed);
  void remove(const LiveBlock& block, std::uint64_t time_ns, bool is_unfreed);

  std::deque<Block> blocks_;
  /// By Event::index.
  std::vector<Heap> heaps_;
  absl::flat_hash_map<std::uint32_t, Process> processes_;
  /// By pid and id, the numbers of the blocks that a process left. If the start of one of its threads was lost, it has
  /// only seemed to end, and can still free them.
  absl::flat_hash_map<std::pair<std::uint32_t, std::uint64_t>, std::uint64_t> left_blocks_;
  /// By the numbers of mappings.
  absl::flat_hash_map<std::uint64_t, std::vector<PartialRelease>> partial_releases_;
  std::uint64_t doubted_id_ = 0;
  std::uint64_t doubted_count_ = 0;
};

}  // namespace regprof
