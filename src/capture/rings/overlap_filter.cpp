#include "capture/rings/overlap_filter.h"

namespace regprof {
namespace {

constexpr std::uint64_t kExitMemoryNs = 100'000'000;

}  // namespace

bool OverlapFilter::is_duplicate(const Source& source, const Record& record) {
  const std::uint64_t time_ns = record.origin.time_ns.value_or(0);
  for (; !exits_.empty() && exits_.front().first + kExitMemoryNs < time_ns; exits_.pop_front()) {
    by_thread_.erase(exits_.front().second);
  }
  const std::uint32_t tid = record.origin.tid.value_or(0);
  const std::uint32_t cpu = record.origin.cpu.value_or(0);
  // A thread that calls exec takes over the first thread's id, but keeps its own events.
  if (const auto* comm = std::get_if<CommRecord>(&record.body); comm != nullptr && comm->is_exec) by_thread_.erase(tid);
  if (const auto* task = std::get_if<TaskRecord>(&record.body); task != nullptr && task->is_exit) {
    exits_.emplace_back(time_ns, tid);
  }

  std::vector<Choice>& choices = by_thread_[tid];
  for (const Choice& choice : choices) {
    if (choice.opening == source.opening && choice.cpu == cpu) return choice.id != source.id;
  }
  choices.push_back({source.opening, cpu, source.id});
  return false;
}

}  // namespace regprof
