#pragma once

#include <absl/container/flat_hash_set.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "stream/parallel/pending_batch.h"

namespace regprof {

/// Threads that resolve the stacks of batches, each with a StackResolver of its own. One other thread calls this, and
/// works as one of them while it waits.
class StackWorkers {
 public:
  /// All three outlive the workers.
  StackWorkers(const StreamOptions& options, const RecordingInfo& info, Diagnostics& diagnostics);
  StackWorkers(const StackWorkers&) = delete;
  StackWorkers& operator=(const StackWorkers&) = delete;
  /// Waits for the batches that have been begun.
  ~StackWorkers();

  /// The batch is theirs until `finish`.
  void submit(PendingBatch& batch);
  /// `own` is the caller's resolver.
  void finish(PendingBatch& batch, StackResolver& own);
  /// No batch is theirs.
  void forget(const Module& module);

 private:
  struct Worker {
    std::unique_ptr<StackResolver> resolver;
    std::thread thread;
  };

  void add_worker();
  void work(StackResolver& resolver);
  void resolve_oldest(std::unique_lock<std::mutex>& lock, StackResolver& resolver, PendingBatch::Buffers& buffers);

  const StreamOptions& options_;
  const RecordingInfo& info_;
  Diagnostics& diagnostics_;
  PendingBatch::Buffers own_buffers_;
  /// Started only as batches pile up, since each must fill its own caches.
  std::vector<Worker> workers_;
  std::size_t most_workers_;

  /// Guards all below.
  std::mutex mutex_;
  std::condition_variable submitted_;
  std::condition_variable resolved_;
  std::deque<PendingBatch*> waiting_;
  absl::flat_hash_set<const PendingBatch*> done_;
  bool is_stopping_ = false;
};

}  // namespace regprof
