#pragma once

// Unwinding needs no order, so it can run on any number of threads. The stream's own thread tracks records and gathers
// them into batches, workers resolve the batches' stacks, and the stream's thread takes them back in their order to
// name them. All that depends on order thus happens on one thread, and the samples are the same for any number.

#include <deque>
#include <memory>

#include "perfdata/records/record_source.h"
#include "stream/parallel/stack_workers.h"
#include "stream/tracker.h"

namespace regprof {

/// A bounded queue of tracked records, whose samples get their stacks while they wait.
class ReadAhead {
 public:
  /// All three outlive the queue.
  ReadAhead(const StreamOptions& options, RecordSource& source, Diagnostics& diagnostics);

  /// False at its bound, and while it holds a record that nothing may be read past.
  [[nodiscard]] bool wants_more() const { return !has_barrier_ && batches_.size() < most_batches_; }

  /// Takes any record through the tracker.
  void push(const Record& record, Tracker& tracker);

  /// The oldest record, valid until the next call. Null if there is none. `own` helps while that is not ready.
  [[nodiscard]] PendingRecord* pop(StackResolver& own);

  /// For a module that is about to be evicted. The queue is empty.
  void forget(const Module& module) { workers_.forget(module); }

 private:
  PendingRecord& add(const Record& record);
  void submit();

  RecordSource& source_;
  std::size_t most_batches_;
  std::unique_ptr<PendingBatch> filling_;
  /// Those that the workers have, the oldest first.
  std::deque<std::unique_ptr<PendingBatch>> batches_;
  std::unique_ptr<PendingBatch> draining_;
  std::vector<std::unique_ptr<PendingBatch>> spare_;
  PendingBatch::Buffers buffers_;
  bool has_barrier_ = false;
  /// Last, so that its threads end before the batches do.
  StackWorkers workers_;
};

}  // namespace regprof
