#include "capture/session/cgroup_filter.h"

#include "capture/target/procfs.h"

namespace regprof {

void CgroupFilter::set_state(std::uint32_t tid, ThreadState state) {
  if (tid >= kPidLimit) return;
  if (tid >= threads_.size()) threads_.resize(tid + 1);
  threads_[tid] = state;
}

void CgroupFilter::observe(const Record& record) {
  if (const auto* comm = std::get_if<CommRecord>(&record.body); comm != nullptr && comm->is_exec) {
    set_state(comm->tid, ThreadState::followed);
  } else if (const auto* task = std::get_if<TaskRecord>(&record.body)) {
    set_state(task->tid, task->is_exit ? ThreadState::exited : ThreadState::followed);
  }
}

bool CgroupFilter::admits(RawSample& sample) {
  const ThreadState state = sample.tid < threads_.size() ? threads_[sample.tid] : ThreadState::unknown;
  if (state == ThreadState::followed) return true;
  if (allows_unknown_ && sample.mode() == Mode::user) set_state(sample.tid, ThreadState::followed);
  if (allows_unknown_) return sample.tid < kPidLimit;
  if (state != ThreadState::exited) return false;
  // The exit record comes before the kernel frees the task's memory, which is the task's time too. But it also marks
  // the exec of a setuid program.
  if (sample.mode() == Mode::user) {
    set_state(sample.tid, ThreadState::hidden);
    return false;
  }
  if (sample.user_stack.empty()) sample.user_regs = {};
  return true;
}

}  // namespace regprof
