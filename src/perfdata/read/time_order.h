#pragma once

#include <vector>

#include "perfdata/read/event_table.h"
#include "perfdata/read/input/block_pool.h"

namespace regprof {

namespace limits {
/// Sorted runs that wait to be merged. At this limit the oldest record is delivered, although an older one could still
/// come.
inline constexpr std::size_t kWaitingRuns = std::size_t{1} << 18;
}  // namespace limits

/// Puts records in time order; equal times keep the order of storage.
///
/// A recorder copies one ring after another, so its file is made of runs that are in order already. The queue holds
/// only where each run lies, and merges them: its memory does not grow with the number of records.
class TimeOrder {
 public:
  TimeOrder(const EventTable& events, std::endian order) : events_(events), order_(order) {}

  /// `owner` keeps `record` alive, and is null for a mapped file. `has_own_time` is false if the record has no
  /// timestamp, and the caller chose `time_ns`.
  void push(Bytes record, const BlockPool::Block& owner, std::uint64_t time_ns, bool has_own_time);

  [[nodiscard]] bool empty() const { return waiting_bytes_ == 0; }
  [[nodiscard]] bool is_full() const { return heap_.size() >= limits::kWaitingRuns; }
  [[nodiscard]] std::uint64_t waiting_bytes() const { return waiting_bytes_; }

  /// These need a queue that is not empty.
  [[nodiscard]] std::uint64_t oldest_time() const;
  /// The bytes are valid until the next `pop`.
  Bytes pop();

  /// For a caller that leaves the records' contents to other cores.
  void prefetch_headers_only() { prefetched_bytes_ = 192; }

 private:
  struct Run {
    /// The time of the first record in `bytes`.
    std::uint64_t time_ns = 0;
    std::uint64_t sequence = 0;
    Bytes bytes;
    BlockPool::Block owner;
  };

  static bool comes_later(const Run& first, const Run& second);
  void put_in_heap(Run& run);

  const EventTable& events_;
  std::endian order_;
  std::vector<Run> heap_;
  /// The run that `push` extends and the one that `pop` consumes are kept out of the heap, so most calls skip it.
  Run growing_;
  std::uint64_t growing_last_time_ns_ = 0;
  Run draining_;
  std::uint64_t next_sequence_ = 0;
  std::uint64_t waiting_bytes_ = 0;
  std::size_t prefetched_bytes_ = 1024;
};

}  // namespace regprof
