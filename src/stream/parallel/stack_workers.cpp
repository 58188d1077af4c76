#include "stream/parallel/stack_workers.h"

#include <system_error>

namespace regprof {

StackWorkers::StackWorkers(const StreamOptions& options, const RecordingInfo& info, Diagnostics& diagnostics)
    : options_(options), info_(info), diagnostics_(diagnostics), most_workers_(std::max(options.jobs, 1U) - 1) {}

StackWorkers::~StackWorkers() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  submitted_.notify_all();
  for (Worker& worker : workers_) worker.thread.join();
}

void StackWorkers::submit(PendingBatch& batch) {
  std::unique_lock lock(mutex_);
  waiting_.push_back(&batch);
  const bool are_all_busy = waiting_.size() > workers_.size();
  lock.unlock();
  submitted_.notify_one();
  if (are_all_busy && workers_.size() < most_workers_) add_worker();
}

void StackWorkers::add_worker() {
  Worker& worker = workers_.emplace_back(Worker{std::make_unique<StackResolver>(options_, info_, diagnostics_)});
  try {
    worker.thread = std::thread([this, &resolver = *worker.resolver] { work(resolver); });
  } catch (const std::system_error&) {
    // A limit on threads only makes the work slower.
    workers_.pop_back();
    most_workers_ = workers_.size();
  }
}

void StackWorkers::finish(PendingBatch& batch, StackResolver& own) {
  std::unique_lock lock(mutex_);
  while (done_.erase(&batch) == 0) {
    if (waiting_.empty()) {
      resolved_.wait(lock);
    } else {
      resolve_oldest(lock, own, own_buffers_);
    }
  }
}

void StackWorkers::forget(const Module& module) {
  for (const Worker& worker : workers_) worker.resolver->forget(module);
}

void StackWorkers::work(StackResolver& resolver) {
  PendingBatch::Buffers buffers;
  std::unique_lock lock(mutex_);
  while (true) {
    submitted_.wait(lock, [this] { return is_stopping_ || !waiting_.empty(); });
    if (is_stopping_) return;
    resolve_oldest(lock, resolver, buffers);
    resolved_.notify_one();
  }
}

void StackWorkers::resolve_oldest(std::unique_lock<std::mutex>& lock, StackResolver& resolver,
                                  PendingBatch::Buffers& buffers) {
  PendingBatch* batch = waiting_.front();
  waiting_.pop_front();
  lock.unlock();
  batch->resolve_stacks(resolver, buffers);
  lock.lock();
  done_.insert(batch);
}

}  // namespace regprof
