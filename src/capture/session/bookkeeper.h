#pragma once

#include "capture/accounting/sampled_time.h"
#include "capture/accounting/speed_probe.h"
#include "capture/events/channel.h"
#include "capture/session/cgroup_filter.h"
#include "capture/waits/switch_costs.h"
#include "capture/waits/thread_ledger.h"

namespace regprof {

/// Sees every record that a session is about to deliver, in time order. It leaves out the samples and the waiting time
/// that are not the target's own, and adds up the rest for the session's TimeAccount.
class Bookkeeper {
 public:
  explicit Bookkeeper(const std::deque<Event>& events) : sampled_(events) {}

  [[nodiscard]] const SampledTime& sampled_time() const { return sampled_; }
  [[nodiscard]] SwitchCosts& switch_costs() { return switch_costs_; }
  void note_lost_tracking() { cgroup_filter_.allow_unknown_threads(); }

  /// For one of the kernel's records. False if it is not to be delivered.
  [[nodiscard]] bool admit(const Source& source, Record& record);
  /// The same for a wait, which it may shorten.
  [[nodiscard]] bool admit_wait(RawSample& wait);

  /// For a sample that is not delivered, since it fell in work that the recording caused.
  void charge_to_sampling(const Record& record);

  /// Completes an account from the UsageMeter.
  [[nodiscard]] TimeAccount complete(TimeAccount account) const;

 private:
  bool admit_sample(const Source& source, const Record& record, RawSample& sample);

  SampledTime sampled_;
  CgroupFilter cgroup_filter_;
  SwitchCosts switch_costs_;
  ThreadLedger ledger_;
  SpeedProbe speed_probe_;
  /// The fields that are counted here.
  TimeAccount own_;
};

}  // namespace regprof
