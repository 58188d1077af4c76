#include "capture/rings/batch_queue.h"

#include <utility>

namespace regprof {
namespace {

std::size_t queued_bytes(const Batch& batch) { return sizeof batch + batch.bytes(); }

}  // namespace

std::unique_ptr<Batch> BatchQueue::fresh() {
  const std::lock_guard lock(mutex_);
  if (!spare_) return std::make_unique<Batch>();
  spare_->clear();
  return std::move(spare_);
}

void BatchQueue::push(std::unique_ptr<Batch> batch) {
  {
    const std::lock_guard lock(mutex_);
    bytes_ += queued_bytes(*batch);
    batches_.push_back(std::move(batch));
  }
  changed_.notify_one();
}

void BatchQueue::close(std::exception_ptr failure) {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  failure_ = std::move(failure);
  changed_.notify_one();
}

std::size_t BatchQueue::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

bool BatchQueue::has_backlog() const {
  const std::lock_guard lock(mutex_);
  return batches_.size() > 1;
}

std::unique_ptr<Batch> BatchQueue::pop(std::unique_ptr<Batch> used) {
  std::unique_lock lock(mutex_);
  if (used) bytes_ -= queued_bytes(*used);
  // While there is a backlog, a large buffer could come back into the queue with little in it.
  if (used && batches_.empty()) std::swap(spare_, used);
  changed_.wait(lock, [this] { return is_closed_ || !batches_.empty(); });
  if (batches_.empty() && failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (batches_.empty()) return nullptr;
  std::unique_ptr<Batch> batch = std::move(batches_.front());
  batches_.pop_front();
  const std::size_t waiting_bytes = queued_bytes(*batch);
  lock.unlock();
  batch->unpack();
  lock.lock();
  bytes_ += queued_bytes(*batch) - waiting_bytes;
  return batch;
}

}  // namespace regprof
