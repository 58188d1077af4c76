#include "capture/session/record_stream.h"

#include <utility>

#include "capture/heap/heap_capture.h"
#include "capture/session/capture_description.h"
#include "capture/target/procfs.h"
#include "capture/waits/wakeups.h"

namespace regprof {
namespace {

constexpr std::uint64_t kHeartbeatNs = 100'000'000;

}  // namespace

void RecordStream::track_waits(const Event& event, std::uint64_t start_ns, std::function<void(WaitTracker&)> on_start) {
  waits_.emplace(event, bookkeeper_.switch_costs());
  waits_start_ns_ = start_ns;
  on_waits_start_ = std::move(on_start);
}

void RecordStream::follow_calls(const CaptureOptions& options, ThreadHolds* holds) {
  probe_costs_.emplace(options.period.value_or(1) == 1 && options.variables.empty() && !options.heap_bytes);
  if (holds != nullptr) call_timer_.emplace(*holds);
}

const Record* RecordStream::next() {
  Record* record = next_record();
  if (record != nullptr && probe_costs_) probe_costs_->observe(*record);
  if (record != nullptr) interpreters_.observe(*record);
  if (record != nullptr && variables_ != nullptr) variables_->observe(*record);
  if (record != nullptr && heap_ != nullptr) heap_->observe(*record);
  if (record == nullptr && heap_ != nullptr) heap_->finish();
  return record;
}

Record* RecordStream::next_record() {
  while (true) {
    if (!outbox_.empty()) {
      made_ = std::move(outbox_.front());
      outbox_.pop_front();
      auto* wait = std::get_if<RawSample>(&made_.record.body);
      if (wait == nullptr || wait->call || bookkeeper_.admit_wait(*wait)) return &made_.record;
      continue;
    }
    if (std::exchange(holds_record_, false)) return &record_;
    if (is_ended_) return nullptr;
    if (is_batch_ended_) {
      next_batch();
      continue;
    }
    const bool has_record = position_ < batch_->size();
    const std::uint64_t next_ns = has_record ? batch_->time_ns(position_) : batch_->horizon_ns;
    if (auto sample = interpreters_.take_stopped_sample(next_ns)) {
      holds_record_ = take_stopped_sample(std::move(*sample));
    } else if (heap_ != nullptr && heap_->take_until(next_ns, record_)) {
      holds_record_ = true;
    } else if (has_record) {
      holds_record_ = take_record();
    } else {
      end_batch();
    }
  }
}

void RecordStream::next_batch() {
  interpreters_.vms().note_progress(horizon_ns_);
  batch_ = queue_.pop(std::move(batch_));
  position_ = 0;
  is_batch_ended_ = false;
  is_ended_ = !batch_;
  if (batch_ && batch_->may_overlap && !overlap_) overlap_.emplace();
  if (batch_ && (batch_->gap_end_ns != 0 || batch_->lost_tracking != 0)) bookkeeper_.note_lost_tracking();
  if (batch_) note_sample_gaps();
  if (is_ended_ && call_timer_) call_timer_->end_recording(horizon_ns_, outbox_);
  if (is_ended_ && waits_) waits_->slice(horizon_ns_, 0, outbox_);
  if (batch_ && on_waits_start_ && batch_->horizon_ns >= waits_start_ns_) std::exchange(on_waits_start_, {})(*waits_);
}

void RecordStream::note_sample_gaps() {
  if (probe_costs_ && !batch_->sample_gaps.empty()) probe_costs_->note_loss();
  if (!call_timer_) return;
  for (const Range<std::uint64_t> gap : batch_->sample_gaps) call_timer_->note_loss(gap);
}

bool RecordStream::take_probe_hit(const Source& source) {
  if (const auto* sample = std::get_if<RawSample>(&record_.body)) probe_costs_->note_hit(*sample);
  if (source.probe.is_exit()) call_timer_->take_exit(source.probe, record_, outbox_);
  return source.probe.is_exit();
}

bool RecordStream::take_record() {
  const std::size_t index = position_++;
  if (batch_->gap_end_ns != 0 && batch_->time_ns(index) > batch_->gap_start_ns) {
    recovery_.begin_gap(std::exchange(batch_->gap_end_ns, 0));
  }
  batch_->decode(index, record_);
  if (waits_) waits_->advance(batch_->time_ns(index), outbox_);
  if (record_.event->role == EventRole::wakeup) return take_wakeup();
  if (overlap_ && overlap_->is_duplicate(batch_->source(index), record_)) return false;
  const bool is_call = record_.event->role == EventRole::call;
  if (is_call && take_probe_hit(batch_->source(index))) return false;
  const SampleFate fate = interpreters_.fate_of(record_);
  const bool is_cost = fate == SampleFate::cost_of_stop ||
                       (variables_ != nullptr && variables_->is_cost_of_probe(record_)) ||
                       (probe_costs_ && !is_call && probe_costs_->claims(record_));
  if (is_cost) bookkeeper_.charge_to_sampling(record_);
  if (is_cost || fate != SampleFate::kept) return false;
  if (!bookkeeper_.admit(batch_->source(index), record_)) return false;
  counter_totals_.restate(batch_->source(index), record_);
  recovery_.observe(record_, outbox_);
  if (call_timer_) call_timer_->observe(record_, outbox_);
  if (waits_ && waits_->consume(record_, outbox_)) return false;
  return !(call_timer_ && call_timer_->hold(batch_->source(index).probe, record_, outbox_));
}

bool RecordStream::take_wakeup() {
  auto& sample = std::get<RawSample>(record_.body);
  const wakeup_message message = wakeup_in(sample).value();
  // Zero is the idle task, or one outside our pid namespace. A thread that is being reaped has no id.
  const bool has_waker = message.is_by_thread != 0 && sample.tid != 0 && sample.tid < kPidLimit;
  if (!waits_ || !waits_->wake(message.woken_tid, sample.time_ns, has_waker) || !has_waker) return false;
  complete_wakeup(sample, *record_.event, recovery_.is_trusted(sample.pid));
  return true;
}

bool RecordStream::take_stopped_sample(OwnedRecord sample) {
  stopped_ = std::move(sample);
  record_ = stopped_.record;
  if (waits_) waits_->advance(record_.origin.time_ns.value_or(0), outbox_);
  return bookkeeper_.admit({}, record_) && !(waits_ && waits_->consume(record_, outbox_));
}

void RecordStream::end_batch() {
  is_batch_ended_ = true;
  horizon_ns_ = batch_->horizon_ns;
  if (waits_) waits_->advance(horizon_ns_, outbox_);
  if (batch_->gap_end_ns != 0) recovery_.begin_gap(batch_->gap_end_ns);
  recovery_.advance(horizon_ns_, outbox_);
  add_loss(batch_->lost_samples + (heap_ != nullptr ? heap_->take_losses() : 0), true);
  add_loss(batch_->lost_tracking, false);
  update_account();
  // Files are cut at heartbeats, so each reading has one.
  if (horizon_ns_ - heartbeat_ns_ < kHeartbeatNs && !batch_->usage) return;
  heartbeat_ns_ = horizon_ns_;
  if (waits_) waits_->slice(horizon_ns_, WaitTracker::kSliceNs, outbox_);
  outbox_.emplace_back(Record{.origin = {.time_ns = horizon_ns_}, .body = Heartbeat{}});
}

void RecordStream::update_account() {
  if (batch_->has_left_cgroup) info_.capture.timers = TimerSharing::left_cgroup;
  if (batch_->usage) info_.time = bookkeeper_.complete(*batch_->usage);
  if (info_.capture.uses_hardware_counter && (batch_->usage || horizon_ns_ - heartbeat_ns_ >= kHeartbeatNs)) {
    info_.capture.last_rate_limit = sample_rate_limit();
  }
}

void RecordStream::add_loss(std::uint64_t count, bool samples_only) {
  if (count == 0) return;
  outbox_.emplace_back(Record{.origin = {.time_ns = horizon_ns_}, .body = LostRecord{count, samples_only}});
}

}  // namespace regprof
