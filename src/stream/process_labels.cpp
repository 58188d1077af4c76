#include "stream/process_labels.h"

#include <utility>

#include "base/byte_reader.h"
#include "stream/label_set.h"

namespace regprof {
namespace {

/// The recorder gives four. This bounds what a damaged file can add to each sample.
constexpr std::size_t kMostProcessLabels = 32;

}  // namespace

void ProcessLabels::apply(const Record& record) {
  if (std::holds_alternative<Heartbeat>(record.body)) replaced_before_heartbeat_ = std::exchange(replaced_, {});
  const auto* task = std::get_if<TaskRecord>(&record.body);
  if (task != nullptr && !task->is_synthesized && task->pid == task->tid) {
    // The kernel reuses ids.
    if (!task->is_exit) forget(task->pid);
    if (const auto found = by_process_.find(task->pid); found != by_process_.end()) found->second->has_exited = true;
  }
  const auto* comm = std::get_if<CommRecord>(&record.body);
  if (comm == nullptr || comm->process_labels.empty()) return;

  forget(comm->pid);
  if (is_live_ && by_process_.size() > size_after_sweep_ + size_after_sweep_ / 4) forget_ended_processes();
  auto statement = std::make_unique<Statement>(Statement{.text = std::string(comm->process_labels)});
  for (ByteReader in(bytes_of(statement->text)); !in.at_end() && statement->labels.size() < kMostProcessLabels;) {
    const Label label{in.c_string(), in.c_string()};
    if (in.ok()) set_label(statement->labels, label);
  }
  by_process_[comm->pid] = std::move(statement);
}

Labels ProcessLabels::of(std::uint32_t pid) const {
  const auto found = by_process_.find(pid);
  return found != by_process_.end() ? Labels(found->second->labels) : Labels();
}

void ProcessLabels::forget(std::uint32_t pid) {
  auto node = by_process_.extract(pid);
  if (node) replaced_.push_back(std::move(node.mapped()));
}

void ProcessLabels::forget_ended_processes() {
  for (auto next = by_process_.begin(); next != by_process_.end();) {
    const std::uint32_t pid = (next++)->first;
    if (processes_.process(pid).thread_count == 0) forget(pid);
  }
  size_after_sweep_ = by_process_.size();
}

void ProcessLabels::describe(const RecordObserver& emit) const {
  for (const auto& [pid, statement] : by_process_) {
    if (statement->has_exited) continue;
    const CommRecord comm{
        .pid = pid, .tid = pid, .name = processes_.thread_name(pid, pid), .process_labels = statement->text};
    emit({.origin = {.pid = pid, .tid = pid}, .body = comm}, nullptr);
  }
}

}  // namespace regprof
