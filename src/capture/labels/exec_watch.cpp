#include "capture/labels/exec_watch.h"

namespace regprof {
namespace {

/// A process whose exit record was lost, or whose arguments are empty, must not be asked for ever.
constexpr std::uint64_t kLongestExecNs = 1'000'000'000;

}  // namespace

void ExecWatch::observe(const Record& record) {
  latest_ns_ = record.origin.time_ns.value_or(0);
  const auto* comm = std::get_if<CommRecord>(&record.body);
  const auto* task = std::get_if<TaskRecord>(&record.body);
  const bool is_exec = comm != nullptr && comm->is_exec;
  const bool is_new_process = task != nullptr && !task->is_exit && task->pid == task->tid;
  if (!is_exec && !is_new_process) return;
  const std::uint32_t pid = is_exec ? comm->pid : task->pid;
  unread_.erase(pid);
  if (is_exec) unread_[pid] = latest_ns_;
  const std::lock_guard lock(mutex_);
  starts_.try_emplace(oldest_first_.emplace_back(pid, latest_ns_));
}

/// The kernel reports an exec before it has set up the new arguments. The mappings that follow bring the next attempt.
void ExecWatch::read_new_programs() {
  absl::erase_if(unread_, [this](const auto& entry) {
    const auto [pid, exec_ns] = entry;
    const ProcessFacts facts = reader_(pid, choice_);
    {
      const std::lock_guard lock(mutex_);
      if (const auto start = starts_.find({pid, exec_ns}); start != starts_.end()) start->second.update(facts);
    }
    return !choice_.command_line || !facts.command_line.empty() || facts.has_ended ||
           latest_ns_ - exec_ns > kLongestExecNs;
  });
}

ProcessFacts ExecWatch::facts_of(std::uint32_t pid, std::uint64_t exec_ns) const {
  const std::lock_guard lock(mutex_);
  const auto start = starts_.find({pid, exec_ns});
  return start != starts_.end() ? start->second : ProcessFacts{};
}

ProcessFacts ExecWatch::read_unless_replaced(std::uint32_t pid, std::uint64_t time_ns) const {
  ProcessFacts facts = reader_(pid, choice_);
  const std::lock_guard lock(mutex_);
  const auto later = starts_.upper_bound({pid, time_ns});
  return later != starts_.end() && later->first.first == pid ? ProcessFacts{} : facts;
}

void ExecWatch::forget_before(std::uint64_t time_ns) {
  const std::lock_guard lock(mutex_);
  for (; !oldest_first_.empty() && oldest_first_.front().second < time_ns; oldest_first_.pop_front())
    starts_.erase(oldest_first_.front());
}

}  // namespace regprof
