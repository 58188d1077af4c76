#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>

#include "capture/rings/batch.h"

namespace regprof {

/// What still goes into a queue as it fills. Stacks give way first, then samples, and mappings last.
struct QueueLimits {
  static constexpr std::size_t kShortStackBytes = std::size_t{8} << 10;

  std::size_t bytes = 0;
  /// Whether batches are compressed while the consumer is behind. It is for samples of which each one counts.
  bool packs_backlog = false;

  [[nodiscard]] bool packs(std::size_t queued) const { return packs_backlog && queued >= bytes / 8; }
  [[nodiscard]] std::size_t most_stack_bytes(std::size_t queued) const {
    if (queued < bytes / 8 * 4) return SIZE_MAX;
    return queued < bytes / 8 * 6 ? kShortStackBytes : 0;
  }
  [[nodiscard]] bool admits_samples(std::size_t queued) const { return queued < bytes / 8 * 7; }
  [[nodiscard]] bool admits_tracking(std::size_t queued) const { return queued < bytes; }
};

/// From one producer to one consumer. It never blocks the producer, who keeps it within bounds by `bytes()`.
class BatchQueue {
 public:
  /// An empty batch, with the memory of an earlier one if there is any.
  [[nodiscard]] std::unique_ptr<Batch> fresh();
  void push(std::unique_ptr<Batch> batch);
  /// Nothing more comes. If there is a `failure`, `pop` throws it after the last batch.
  void close(std::exception_ptr failure = nullptr);
  [[nodiscard]] std::size_t bytes() const;
  /// Whether the consumer is behind by several batches.
  [[nodiscard]] bool has_backlog() const;

  /// Recycles the previous batch, if any, and waits for the next. Null at the end.
  [[nodiscard]] std::unique_ptr<Batch> pop(std::unique_ptr<Batch> used);

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::unique_ptr<Batch>> batches_;
  std::unique_ptr<Batch> spare_;
  std::size_t bytes_ = 0;
  bool is_closed_ = false;
  std::exception_ptr failure_;
};

}  // namespace regprof
