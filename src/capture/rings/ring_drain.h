#pragma once

#include "capture/accounting/usage_meter.h"
#include "capture/events/event_set.h"
#include "capture/labels/exec_watch.h"
#include "capture/rings/batch_queue.h"
#include "capture/rings/cpu_hotplug.h"
#include "capture/rings/stack_joiner.h"

namespace regprof {

/// Moves records from the kernel's rings into a queue, in time order. It only copies, so that it keeps up.
class RingDrain {
 public:
  /// `bpf` and `execs` may be null. All of them outlive the drain.
  RingDrain(const std::vector<CpuRings>& rings, EventSet& events, CpuHotplug& hotplug, BpfCapture* bpf,
            UsageMeter& meter, ExecWatch* execs, BatchQueue& queue, QueueLimits limits);

  /// Queues all that has been written until now, as one batch. True if a tracking record was among it.
  bool drain();
  /// The same after the events have stopped, with the losses that the kernel has not yet reported. `usage` is the
  /// meter's reading at the stop.
  void drain_last(const std::optional<TimeAccount>& usage);

 private:
  void fill(Batch& batch);
  void take_tracking(PerfRing& ring, Batch& batch);
  void take_samples(const CpuRings& rings, StackJoiner& joiner, Batch& batch);
  /// Whether `record_`, the ring's oldest, belongs to this batch. `last_ns` is the time of the one before it.
  bool is_due(const PerfRing& ring, const Batch& batch, std::uint64_t& last_ns);
  void follow_target(Batch& batch);
  void watch_execs(Batch& batch);
  void read_meter(Batch& batch);
  /// Decodes into `record_`. The source is null for a record that is not to be queued.
  const Source* decode(Bytes bytes, Batch& batch, bool is_tracking, StackJoiner* joiner);

  const std::vector<CpuRings>& rings_;
  EventSet& events_;
  CpuHotplug& hotplug_;
  BpfCapture* bpf_;
  UsageMeter& meter_;
  ExecWatch* execs_;
  BatchQueue& queue_;
  QueueLimits limits_;
  Event message_event_;
  std::vector<StackJoiner> joiners_;
  Record record_;
  /// In the queue when this batch was begun.
  std::size_t queued_bytes_ = 0;
  std::uint64_t horizon_ns_ = 0;
  LossCounts reported_;
  bool saw_tracking_ = false;
};

}  // namespace regprof
