#include "capture/waits/wait_tracker.h"

#include "capture/events/event_layout.h"
#include "model/time_account.h"

namespace regprof {

OwnedRecord WaitTracker::keep(const RawSample& sample) const {
  RawSample wait = sample;
  wait.id = event_.ids.front();
  wait.fields |= kCommonFields | PERF_SAMPLE_PERIOD;
  return OwnedRecord({&event_, {.pid = sample.pid, .tid = sample.tid, .cpu = sample.cpu}, wait});
}

void WaitTracker::add_sleeper(const RawSample& sample, std::uint64_t since_ns, WaitReason reason) {
  threads_[sample.tid] = {Phase::waiting, since_ns, keep(sample), {reason}};
}

bool WaitTracker::consume(const Record& record, Outbox& out) {
  if (const auto* change = std::get_if<SwitchRecord>(&record.body)) {
    on_switch(record, *change, out);
    return true;
  }
  if (const auto* task = std::get_if<TaskRecord>(&record.body)) {
    // On a whole CPU, a thread's last switch comes after its exit, and begins no wait.
    threads_.erase(task->tid);
    if (task->is_exit) threads_[task->tid] = {Phase::exited, record.origin.time_ns.value_or(0)};
    return false;
  }
  // A thread that calls exec takes over the id of the first thread, which has exited.
  if (const auto* comm = std::get_if<CommRecord>(&record.body); comm != nullptr && comm->is_exec) {
    threads_.erase(comm->tid);
  }
  const auto* sample = std::get_if<RawSample>(&record.body);
  if (sample == nullptr) return false;
  const auto found = threads_.find(sample->tid);
  const Phase phase = found != threads_.end() ? found->second.phase : Phase::leaving;
  if (record.event == &event_) {
    if (phase != Phase::exited) threads_[sample->tid] = {Phase::leaving, sample->time_ns, keep(*sample)};
    return true;
  }
  // The thread is running, so the record that ended its wait was lost, and the length of that wait is unknown.
  if (phase == Phase::waiting) threads_.erase(found);
  return false;
}

void WaitTracker::on_switch(const Record& record, SwitchRecord change, Outbox& out) {
  const WaitReason reason = change.is_preemption ? WaitReason::preempted : WaitReason::other;
  const std::uint32_t tid = record.origin.tid.value_or(0);
  const std::uint64_t time_ns = record.origin.time_ns.value_or(0);
  const auto found = threads_.find(tid);
  const bool is_known = found != threads_.end();
  if (is_known && found->second.phase == Phase::exited) return;
  const bool is_a_thread = tid != 0 && tid != UINT32_MAX;
  if (!change.is_out || !is_a_thread) {
    if (is_known && found->second.phase == Phase::waiting) deliver(found->second, time_ns, out);
    threads_.erase(tid);
  } else if (is_known && found->second.phase == Phase::leaving) {
    costs_.add(std::get<RawSample>(found->second.sample.record.body), excess_of(time_ns, found->second.since_ns));
    found->second.phase = Phase::waiting;
    found->second.since_ns = time_ns;
    if (change.is_preemption) found->second.state = {reason};
  } else {
    add_sleeper({.misc = PERF_RECORD_MISC_USER,
                 .pid = record.origin.pid.value_or(0),
                 .tid = tid,
                 .cpu = record.origin.cpu.value_or(0)},
                time_ns, reason);
  }
}

bool WaitTracker::wake(std::uint32_t tid, std::uint64_t time_ns, bool has_waker) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return false;
  Thread& thread = found->second;
  if (thread.phase == Phase::exited || thread.woken_ns != 0 || thread.state.reason == WaitReason::preempted)
    return false;
  thread.woken_ns = time_ns;
  thread.state.woken_ns = has_waker ? time_ns : 0;
  woken_.emplace_back(time_ns, tid);
  return true;
}

void WaitTracker::advance(std::uint64_t time_ns, Outbox& out) {
  for (; !woken_.empty() && woken_.front().first + kWakingNs <= time_ns; woken_.pop_front()) {
    const auto [woken_ns, tid] = woken_.front();
    const auto found = threads_.find(tid);
    if (found == threads_.end()) continue;
    Thread& thread = found->second;
    if (thread.woken_ns != woken_ns || thread.phase != Phase::waiting || thread.state.reason == WaitReason::preempted)
      continue;
    deliver(thread, woken_ns + kWakingNs, out);
    thread.state = {WaitReason::runnable};
  }
}

void WaitTracker::slice(std::uint64_t time_ns, std::uint64_t least_ns, Outbox& out) {
  for (auto entry = threads_.begin(); entry != threads_.end();) {
    Thread& thread = entry->second;
    // The rest of a wait whose thread has just been woken would be too short for a slice of its own.
    const bool is_ending = least_ns != 0 && thread.woken_ns != 0 && time_ns < thread.woken_ns + kWakingNs;
    if (thread.phase == Phase::waiting && time_ns >= thread.since_ns + least_ns && !is_ending)
      deliver(thread, time_ns, out);
    const bool is_over = thread.phase != Phase::waiting && time_ns >= thread.since_ns + kSliceNs;
    entry = is_over ? threads_.erase(entry) : std::next(entry);
  }
}

void WaitTracker::deliver(Thread& thread, std::uint64_t time_ns, Outbox& out) {
  if (time_ns <= thread.since_ns) return;
  Record& record = out.emplace_back(thread.sample).record;
  auto& sample = std::get<RawSample>(record.body);
  const bool is_later_state = sample.time_ns > time_ns;
  if (is_later_state) {
    sample = {.fields = kCommonFields | PERF_SAMPLE_PERIOD,
              .misc = sample.misc,
              .id = sample.id,
              .pid = sample.pid,
              .tid = sample.tid};
  }
  record.origin.time_ns = sample.time_ns = time_ns;
  sample.wait = {is_later_state ? WaitReason::other : thread.state.reason, thread.state.woken_ns};
  sample.period = time_ns - thread.since_ns;
  thread.since_ns = time_ns;
}

}  // namespace regprof
