#include "stream/parallel/read_ahead.h"

namespace regprof {

ReadAhead::ReadAhead(const StreamOptions& options, RecordSource& source, Diagnostics& diagnostics)
    : source_(source), most_batches_(std::size_t{4} * options.jobs), workers_(options, source.info(), diagnostics) {}

PendingRecord& ReadAhead::add(const Record& record) {
  if (filling_ && filling_->is_full()) submit();
  if (!filling_ && spare_.empty()) {
    source_.expect_read_ahead((most_batches_ + 2) * PendingBatch::kMostRecords);
    filling_ = std::make_unique<PendingBatch>(source_.lasting_bytes());
  } else if (!filling_) {
    filling_ = std::move(spare_.back());
    spare_.pop_back();
  }
  return filling_->add(record);
}

void ReadAhead::push(const Record& record, Tracker& tracker) {
  if (!std::holds_alternative<RawSample>(record.body)) {
    tracker.apply(record, [this](const Record& applied, const Module* module) { add(applied).module = module; });
    // At a heartbeat, files are cut and modules evicted by the tracker's state, which must be that of its moment.
    has_barrier_ = std::holds_alternative<Heartbeat>(record.body);
    return;
  }
  PendingRecord& pending = add(record);
  const auto& raw = std::get<RawSample>(pending.record.body);
  tracker.track(pending.record, raw, pending.sample);
  filling_->keep(pending.sample.comm);
  // The session lets a virtual machine exit once its samples have been taken from it.
  has_barrier_ = is_of_virtual_machine(raw);
}

void ReadAhead::submit() { workers_.submit(*batches_.emplace_back(std::move(filling_))); }

PendingRecord* ReadAhead::pop(StackResolver& own) {
  if (draining_) draining_->put_back(buffers_);
  if (draining_ && draining_->is_taken()) {
    draining_->clear();
    spare_.push_back(std::move(draining_));
  }
  if (!draining_) {
    if (filling_ && (batches_.empty() || has_barrier_)) submit();
    if (batches_.empty()) {
      has_barrier_ = false;
      return nullptr;
    }
    draining_ = std::move(batches_.front());
    batches_.pop_front();
    workers_.finish(*draining_, own);
  }
  return draining_->take(buffers_);
}

}  // namespace regprof
