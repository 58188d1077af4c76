#include "capture/labels/process_labeller.h"

#include <fmt/format.h>

#include <algorithm>

#include "capture/target/procfs.h"

namespace regprof {
namespace {

constexpr std::uint64_t kFirstRereadNs = 8'000'000;
constexpr std::uint64_t kLongestRereadNs = 1'000'000'000;
/// Samples trail a task's EXIT record, and an exec's facts can come after its record.
constexpr std::uint64_t kRememberedNs = 2'000'000'000;

}  // namespace

const Record* ProcessLabeller::observe(const Record& record) {
  const std::uint64_t time_ns = record.origin.time_ns.value_or(0);
  if (const auto* sample = std::get_if<RawSample>(&record.body)) {
    // A waker can be any process of the machine. Zero is the idle task, or one outside our pid namespace.
    if (record.event->role == EventRole::wakeup || sample->pid == 0 || sample->pid >= kPidLimit) return nullptr;
    return state_labels(record, sample->pid, sample->tid);
  }
  if (const auto* task = std::get_if<TaskRecord>(&record.body)) follow(*task, time_ns);
  if (const auto* comm = std::get_if<CommRecord>(&record.body); comm != nullptr && comm->is_exec) {
    Known& process = processes_[comm->pid];
    take_exec_facts(comm->pid, process);
    process = {.facts = {.cgroup = process.facts.cgroup}, .exec_ns = time_ns, .exec_name = std::string(comm->name)};
    recent_execs_.emplace_back(time_ns, comm->pid);
  }
  if (std::holds_alternative<Heartbeat>(record.body) && time_ns > kRememberedNs) forget_old(time_ns - kRememberedNs);
  return nullptr;
}

void ProcessLabeller::follow(const TaskRecord& task, std::uint64_t time_ns) {
  if (task.pid != task.tid || task.is_synthesized) return;
  if (task.is_exit) {
    if (const auto process = processes_.find(task.pid); process != processes_.end()) process->second.exit_ns = time_ns;
    exits_.emplace_back(time_ns, task.pid);
    return;
  }
  // The child may be gone before anything can be read of it.
  Known& parent = processes_[task.parent_pid];
  take_exec_facts(task.parent_pid, parent);
  if (time_ns >= parent.inherited_until_ns) {
    parent.facts.update(execs_.read_unless_replaced(task.parent_pid, time_ns));
    parent.inherited_until_ns = time_ns + kLongestRereadNs;
  }
  Known child{.facts = parent.facts, .exec_name = parent.exec_name};
  processes_[task.pid] = std::move(child);
}

void ProcessLabeller::take_exec_facts(std::uint32_t pid, Known& process) {
  if (!process.exec_ns) return;
  const ProcessFacts facts = execs_.facts_of(pid, *process.exec_ns);
  process.facts.update(facts);
  if (!choice_.command_line || !facts.command_line.empty()) process.exec_ns.reset();
}

const Record* ProcessLabeller::state_labels(const Record& sample, std::uint32_t pid, std::uint32_t tid) {
  const std::uint64_t time_ns = sample.origin.time_ns.value_or(0);
  Known& process = processes_[pid];
  if (time_ns < process.due_ns) return nullptr;
  take_exec_facts(pid, process);
  process.facts.update(execs_.read_unless_replaced(pid, time_ns));
  ProcessFacts facts = process.facts;
  const bool lacks_arguments = choice_.command_line && facts.command_line.empty();
  // As `ps` shows a process without them.
  if (lacks_arguments && !process.exec_name.empty()) facts.command_line = fmt::format("[{}]", process.exec_name);
  const bool is_in_exec = lacks_arguments && process.exec_ns && process.exit_ns == 0;
  if (!is_in_exec) {
    process.exec_ns.reset();
    process.interval_ns = std::clamp(2 * process.interval_ns, kFirstRereadNs, kLongestRereadNs);
    process.due_ns = time_ns + process.interval_ns;
  }

  std::string labels = facts.encoded_labels();
  if (labels == process.stated || labels.empty()) return nullptr;
  process.stated = std::move(labels);
  statement_ = {.origin = sample.origin, .body = CommRecord{.pid = pid, .tid = tid, .process_labels = process.stated}};
  return &statement_;
}

void ProcessLabeller::forget_old(std::uint64_t time_ns) {
  for (; !recent_execs_.empty() && recent_execs_.front().first < time_ns; recent_execs_.pop_front()) {
    const auto process = processes_.find(recent_execs_.front().second);
    if (process == processes_.end() || process->second.exec_ns != recent_execs_.front().first) continue;
    take_exec_facts(process->first, process->second);
    process->second.exec_ns.reset();
  }
  execs_.forget_before(time_ns);
  for (; !exits_.empty() && exits_.front().first < time_ns; exits_.pop_front()) {
    const auto process = processes_.find(exits_.front().second);
    if (process != processes_.end() && process->second.exit_ns == exits_.front().first) processes_.erase(process);
  }
}

}  // namespace regprof
