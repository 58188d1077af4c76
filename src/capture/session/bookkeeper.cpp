#include "capture/session/bookkeeper.h"

#include <algorithm>

#include "capture/target/procfs.h"

namespace regprof {

bool Bookkeeper::admit(const Source& source, Record& record) {
  if (auto* sample = std::get_if<RawSample>(&record.body)) return admit_sample(source, record, *sample);
  cgroup_filter_.observe(record);
  if (const auto* task = std::get_if<TaskRecord>(&record.body)) {
    ledger_.forget(task->tid);
    if (task->is_exit) ++own_.exits;
  }
  return true;
}

bool Bookkeeper::admit_sample(const Source& source, const Record& record, RawSample& sample) {
  const std::uint64_t time_ns = sampled_.time_of(record);
  if (source.is_on_command_cgroup && !cgroup_filter_.admits(sample)) {
    // A thread that is being reaped has no id.
    if (cgroup_filter_.has_command_started() && sample.tid < kPidLimit) own_.hidden_ns += time_ns;
    return false;
  }
  if (switch_costs_.claims(sample, time_ns)) return false;
  sampled_.add(record);
  own_.sampling_ns += sample.copy_ns;
  own_.delay_ns += sample.copy_ns;
  own_.thinned += sample.periods - 1;
  if (is_cpu_clock(record.event->attr)) {
    ledger_.add_cpu_time(sample.tid, time_ns);
    speed_probe_.follow(sample.cpu, sample.time_ns, own_);
  }
  return true;
}

bool Bookkeeper::admit_wait(RawSample& wait) {
  wait.period = ledger_.admit_wait(wait.tid, wait.time_ns, wait.period);
  return wait.period != 0;
}

void Bookkeeper::charge_to_sampling(const Record& record) {
  own_.sampling_ns += sampled_.time_of(record);
  own_.delay_ns += sampled_.time_of(record);
}

TimeAccount Bookkeeper::complete(TimeAccount account) const {
  account += own_;
  account.sampled_ns = sampled_.sum_ns(account);
  account.delay_ns += switch_costs_.total_ns();
  // The cost that no sample has fallen into is missing from the samples as well.
  account.sampling_ns += std::min(account.unsampled_ns(), switch_costs_.total_ns());
  return account;
}

}  // namespace regprof
