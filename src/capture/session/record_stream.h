#pragma once

#include <functional>

#include "capture/calls/probe_costs.h"
#include "capture/calls/returns/call_timer.h"
#include "capture/rings/batch_queue.h"
#include "capture/rings/overlap_filter.h"
#include "capture/scripts/interpreter_watch.h"
#include "capture/session/bookkeeper.h"
#include "capture/session/counter_totals.h"
#include "capture/session/map_recovery.h"
#include "capture/variables/variable_watch.h"
#include "capture/waits/wait_tracker.h"
#include "perfdata/header/recording_info.h"

namespace regprof {

class HeapCapture;

/// The consumer's end of the queue. It adds what the session makes itself to the kernel's records: snapshots, waits,
/// samples of stopped threads and of the heap, losses and heartbeats.
class RecordStream {
 public:
  /// `info` has all its events. The stream keeps its time account and its facts up to date. `variables` may be null.
  RecordStream(BatchQueue& queue, RecordingInfo& info, InterpreterWatch& interpreters, VariableWatch* variables,
               bool maps_data, bool is_cpu_wide)
      : queue_(queue),
        info_(info),
        interpreters_(interpreters),
        variables_(variables),
        recovery_(maps_data),
        counter_totals_(is_cpu_wide),
        bookkeeper_(info.events) {}

  [[nodiscard]] const SampledTime& sampled_time() const { return bookkeeper_.sampled_time(); }

  /// These are for the time before the first record.
  [[nodiscard]] Outbox& outbox() { return outbox_; }
  [[nodiscard]] MapRecovery& recovery() { return recovery_; }
  /// `holds` is null unless the calls are timed, and outlives the stream.
  void follow_calls(const CaptureOptions& options, ThreadHolds* holds);
  /// `on_start` is called once, with the first batch that reaches `start_ns`.
  void track_waits(const Event& event, std::uint64_t start_ns, std::function<void(WaitTracker&)> on_start);
  /// `heap` outlives the stream.
  void add_heap(HeapCapture& heap) { heap_ = &heap; }

  [[nodiscard]] const Record* next();

 private:
  [[nodiscard]] Record* next_record();
  /// These are false if the record is not to be delivered.
  bool take_record();
  bool take_wakeup();
  bool take_stopped_sample(OwnedRecord sample);
  /// True if the record has no other use.
  bool take_probe_hit(const Source& source);
  void note_sample_gaps();
  void end_batch();
  void update_account();
  void next_batch();
  void add_loss(std::uint64_t count, bool samples_only);

  BatchQueue& queue_;
  RecordingInfo& info_;
  InterpreterWatch& interpreters_;
  VariableWatch* variables_;
  HeapCapture* heap_ = nullptr;
  std::unique_ptr<Batch> batch_;
  std::size_t position_ = 0;
  bool is_batch_ended_ = true;
  bool is_ended_ = false;
  std::uint64_t horizon_ns_ = 0;
  std::uint64_t heartbeat_ns_ = 0;

  /// Delivered before `record_`.
  Outbox outbox_;
  OwnedRecord made_;
  Record record_;
  /// Holds the bytes of `record_`, if that is of a stopped thread.
  OwnedRecord stopped_;
  bool holds_record_ = false;

  MapRecovery recovery_;
  CounterTotals counter_totals_;
  Bookkeeper bookkeeper_;
  std::optional<OverlapFilter> overlap_;
  std::optional<ProbeCosts> probe_costs_;
  std::optional<CallTimer> call_timer_;
  std::optional<WaitTracker> waits_;
  std::uint64_t waits_start_ns_ = 0;
  std::function<void(WaitTracker&)> on_waits_start_;
};

}  // namespace regprof
