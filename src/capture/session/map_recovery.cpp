#include "capture/session/map_recovery.h"

#include "capture/target/procfs.h"
#include "capture/target/snapshot.h"

namespace regprof {

void MapRecovery::set_trusted(std::uint32_t pid, bool is_trusted) {
  if (pid >= kPidLimit) return;
  if (pid >= trusted_.size()) trusted_.resize(pid + 1);
  trusted_[pid] = is_trusted;
}

void MapRecovery::begin_gap(std::uint64_t end_ns) {
  gap_end_ns_ = end_ns;
  trusted_.clear();
}

void MapRecovery::observe(const Record& record, Outbox& out) {
  const std::uint64_t time_ns = record.origin.time_ns.value_or(0);
  advance(time_ns, out);
  const bool is_after_gap = time_ns > gap_end_ns_;
  if (const auto* sample = std::get_if<RawSample>(&record.body)) {
    // Zero is the idle task, or one outside our pid namespace.
    if (!is_trusted(sample->pid) && sample->pid != 0 && sample->pid < kPidLimit) recover(sample->pid, time_ns, out);
  } else if (const auto* comm = std::get_if<CommRecord>(&record.body); comm != nullptr && comm->is_exec) {
    set_trusted(comm->pid, is_after_gap);
  } else if (const auto* task = std::get_if<TaskRecord>(&record.body)) {
    if (task->is_exit || task->pid == task->parent_pid) return;
    set_trusted(task->pid, is_trusted(task->parent_pid) && !awaiting_snapshot_.contains(task->parent_pid));
  }
}

void MapRecovery::recover(std::uint32_t pid, std::uint64_t time_ns, Outbox& out) {
  out.emplace_back(fresh_process_record(pid, time_ns));
  set_trusted(pid, time_ns > gap_end_ns_);
  if (!awaiting_snapshot_.insert(pid).second) return;
  // The kernel's records of any change while /proc is being read come after this time, and so set it right.
  Snapshot& snapshot = snapshots_.emplace_back(Snapshot{.pid = pid, .time_ns = kernel_time_ns()});
  if (proc_shows_our_pids()) snapshot_process(pid, with_data_, snapshot.time_ns, snapshot.records);
}

void MapRecovery::advance(std::uint64_t time_ns, Outbox& out) {
  for (; !snapshots_.empty() && snapshots_.front().time_ns <= time_ns; snapshots_.pop_front()) {
    Snapshot& snapshot = snapshots_.front();
    awaiting_snapshot_.erase(snapshot.pid);
    if (snapshot.records.empty()) continue;
    set_trusted(snapshot.pid, snapshot.time_ns > gap_end_ns_);
    for (OwnedRecord& record : snapshot.records) out.push_back(std::move(record));
  }
}

}  // namespace regprof
