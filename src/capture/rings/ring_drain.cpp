#include "capture/rings/ring_drain.h"

#include <algorithm>
#include <climits>

#include "capture/events/event_layout.h"
#include "capture/target/procfs.h"
#include "capture/waits/wakeups.h"
#include "perfdata/records/record_codec.h"

namespace regprof {
namespace {

/// With less room than this, the kernel may have dropped a mapping record. It reports that only once another fits.
constexpr std::size_t kLargestTrackingRecord = PATH_MAX + 256;
/// The same for the small sample that tells of a call's return.
constexpr std::size_t kLargestExitRecord = 512;
/// A closed event's last record can lie behind a later one in its ring, and so wait for another round.
constexpr std::uint64_t kClosedEventGraceNs = 1'000'000'000;
/// A long pass gives room back as it goes, each time that it has read this part of a ring.
constexpr std::size_t kReleasesPerRing = 16;

bool follows_its_state(const Channel& channel, const RawSample& sample) {
  return channel.written.role == EventRole::wakeup ? wakeup_in(sample).value().has_state != 0
                                                   : channel.takes_stack_by_bpf;
}

}  // namespace

RingDrain::RingDrain(const std::vector<CpuRings>& rings, EventSet& events, CpuHotplug& hotplug, BpfCapture* bpf,
                     UsageMeter& meter, ExecWatch* execs, BatchQueue& queue, QueueLimits limits)
    : rings_(rings),
      events_(events),
      hotplug_(hotplug),
      bpf_(bpf),
      meter_(meter),
      execs_(execs),
      queue_(queue),
      limits_(limits),
      message_event_{.attr = bpf_message_layout()} {}

bool RingDrain::drain() {
  std::unique_ptr<Batch> batch = queue_.fresh();
  fill(*batch);
  follow_target(*batch);
  if (meter_.is_due()) read_meter(*batch);
  if (limits_.packs(queued_bytes_)) batch->pack();
  queue_.push(std::move(batch));
  return saw_tracking_;
}

void RingDrain::drain_last(const std::optional<TimeAccount>& usage) {
  // The first pass leaves any record that is dated in the future, and all behind it, to the second.
  std::unique_ptr<Batch> batch = queue_.fresh();
  fill(*batch);
  queue_.push(std::exchange(batch, queue_.fresh()));
  fill(*batch);
  const LossCounts counted = events_.losses();
  batch->lost_samples += counted.samples - std::min(reported_.samples, counted.samples);
  batch->lost_tracking += counted.tracking - std::min(reported_.tracking, counted.tracking);
  batch->usage = usage;
  queue_.push(std::move(batch));
}

void RingDrain::fill(Batch& batch) {
  // A record is in its ring before anything that depends on it happens. So if the clock is read before the rings,
  // no record up to that time can miss the mapping or the fork that it needs, whichever CPU wrote that.
  batch.horizon_ns = kernel_time_ns();
  queued_bytes_ = queue_.bytes();
  saw_tracking_ = false;
  batch.may_overlap = events_.may_overlap();
  joiners_.resize(rings_.size());
  events_.with_sources([&] {
    for (const CpuRings& rings : rings_) take_tracking(*rings.tracking, batch);
    for (std::size_t index = 0; index < rings_.size(); ++index) take_samples(rings_[index], joiners_[index], batch);
  });
  batch.sort(std::exchange(horizon_ns_, batch.horizon_ns));
  if (limits_.admits_tracking(queued_bytes_)) events_.forget_closed_before(horizon_ns_ - kClosedEventGraceNs);
  if (execs_ != nullptr) watch_execs(batch);
}

void RingDrain::watch_execs(Batch& batch) {
  for (std::size_t index = 0; saw_tracking_ && index < batch.size(); ++index) {
    if (batch.source(index).channel->written.role != EventRole::tracking) continue;
    batch.decode(index, record_);
    execs_->observe(record_);
  }
  execs_->read_new_programs();
}

void RingDrain::follow_target(Batch& batch) {
  std::vector<std::uint32_t> execs;
  for (std::size_t index = 0; saw_tracking_ && !events_.is_cpu_wide() && index < batch.size(); ++index) {
    if (batch.source(index).channel->written.role != EventRole::tracking) continue;
    batch.decode(index, record_);
    events_.observe(record_);
    // What starts a program in another cgroup moves it there just before its exec.
    if (const auto* comm = std::get_if<CommRecord>(&record_.body); comm != nullptr && comm->is_exec) {
      execs.push_back(comm->pid);
    }
  }
  batch.has_left_cgroup = events_.follow_out_of_cgroup(execs);
  if (hotplug_.update()) {
    if (batch.gap_end_ns == 0) batch.gap_start_ns = batch.horizon_ns;
    batch.gap_end_ns = kernel_time_ns();
  }
  if (batch.gap_end_ns != 0) events_.reread_threads();
}

void RingDrain::read_meter(Batch& batch) {
  const std::vector<std::uint32_t> pids = events_.processes();
  batch.usage = meter_.read(pids);
  batch.has_left_cgroup |= events_.follow_out_of_cgroup(pids);
}

bool RingDrain::is_due(const PerfRing& ring, const Batch& batch, std::uint64_t& last_ns) {
  if (record_.origin.time_ns <= batch.horizon_ns) {
    last_ns = record_.origin.time_ns.value_or(last_ns);
    return true;
  }
  if (!ring.is_front_left_over()) return false;
  // It was in the ring before the horizon was read, so its time is wrong. Waiting for that time would stall the ring.
  record_.origin.time_ns = last_ns;
  if (auto* sample = std::get_if<RawSample>(&record_.body)) sample->time_ns = last_ns;
  return true;
}

const Source* RingDrain::decode(Bytes bytes, Batch& batch, bool is_tracking, StackJoiner* joiner) {
  const Source* source = events_.find(record_event_id(bytes, message_event_.attr).value_or(0));
  const Channel* channel = source != nullptr ? source->channel : nullptr;
  decode_record(bytes, channel != nullptr ? channel->written : message_event_, std::endian::native, record_);

  // Any event that writes to a ring reports the losses of them all.
  if (const auto* lost = std::get_if<LostRecord>(&record_.body)) {
    (is_tracking ? batch.lost_tracking : batch.lost_samples) += lost->count;
    if (!lost->samples_only) (is_tracking ? reported_.tracking : reported_.samples) += lost->count;
    return nullptr;
  }
  if (channel != nullptr) return source;
  const auto* message = std::get_if<RawSample>(&record_.body);
  if (message == nullptr || source == nullptr || joiner == nullptr) return nullptr;
  if (wakeup_in(*message)) return events_.wakeup_source();
  joiner->take(*message);
  return nullptr;
}

void RingDrain::take_tracking(PerfRing& ring, Batch& batch) {
  // The queue is full. No sample is queued either, so these records can wait in the kernel's ring.
  if (!limits_.admits_tracking(queued_bytes_)) return;
  std::uint64_t last_ns = horizon_ns_;
  ring.refresh();
  for (Bytes bytes = ring.front(); !bytes.empty(); bytes = ring.front()) {
    saw_tracking_ = true;
    if (const Source* source = decode(bytes, batch, true, nullptr)) {
      if (!is_due(ring, batch, last_ns)) break;
      batch.add(*source, bytes, record_, nullptr, 0);
    }
    ring.pop(bytes);
  }
  if (ring.release() >= kLargestTrackingRecord) return;
  batch.gap_start_ns = batch.gap_end_ns == 0 ? last_ns : std::min(batch.gap_start_ns, last_ns);
  batch.gap_end_ns = kernel_time_ns();
}

void RingDrain::take_samples(const CpuRings& rings, StackJoiner& joiner, Batch& batch) {
  PerfRing& ring = *rings.samples;
  std::uint64_t full_until_ns = 0;
  const auto give_room_back = [&] {
    if (ring.release() < kLargestExitRecord) full_until_ns = kernel_time_ns();
    if (bpf_ != nullptr) bpf_->acknowledge(rings.cpu, joiner.received_bytes());
  };
  std::uint64_t last_ns = horizon_ns_;
  ring.refresh();
  for (Bytes bytes = ring.front(); !bytes.empty(); bytes = ring.front()) {
    if (const Source* source = decode(bytes, batch, false, &joiner)) {
      if (!is_due(ring, batch, last_ns)) break;
      const auto* sample = std::get_if<RawSample>(&record_.body);
      const bool is_joined = sample != nullptr && follows_its_state(*source->channel, *sample);
      const bool is_call = source->channel->written.role == EventRole::call;
      const UserState* state = !is_joined ? nullptr
                               : is_call  ? joiner.state_for_call(*sample)
                                          : joiner.state_for(*sample);
      const std::size_t queued = queued_bytes_ + batch.bytes();
      if (limits_.admits_samples(queued)) {
        batch.add(*source, bytes, record_, state,
                  std::max<std::size_t>(limits_.most_stack_bytes(queued), is_call ? kLeastCallStackBytes : 0));
      } else if (sample != nullptr) {
        ++batch.lost_samples;
        batch.note_sample_gap(last_ns, batch.horizon_ns);
      }
    } else if (std::holds_alternative<LostRecord>(record_.body)) {
      batch.note_sample_gap(last_ns, record_.origin.time_ns.value_or(batch.horizon_ns));
    }
    ring.pop(bytes);
    if (ring.popped_bytes() >= ring.size() / kReleasesPerRing) give_room_back();
  }
  give_room_back();
  if (full_until_ns != 0) batch.note_sample_gap(last_ns, full_until_ns);
}

}  // namespace regprof
