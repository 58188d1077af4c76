#pragma once

#include "capture/calls/returns/call_matcher.h"
#include "capture/calls/returns/thread_holds.h"

namespace regprof {

/// The consumer's part of --returns: it holds each call's sample back until the call is over. It sees every record of
/// the kernel's, in time order.
class CallTimer {
 public:
  explicit CallTimer(ThreadHolds& holds) : holds_(holds) {}

  void take_exit(const ProbeTag& tag, const Record& record, Outbox& out);
  /// For any other record. It ends the calls of a thread that has ended, and notes in a sample whose goroutine it is.
  void observe(Record& record, Outbox& out);
  /// After `observe`. False if the record is no entry of a timed call, and so is to be delivered now.
  [[nodiscard]] bool hold(const ProbeTag& tag, Record& record, Outbox& out);

  void note_loss(Range<std::uint64_t> span) { matcher_.note_loss(span); }
  void end_recording(std::uint64_t time_ns, Outbox& out) { matcher_.end_recording(time_ns, out); }

 private:
  void take_holds(const Record& next);
  void observe_sample(RawSample& sample);

  ThreadHolds& holds_;
  CallMatcher matcher_;
  bool has_goroutines_ = false;
};

}  // namespace regprof
