#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "capture/labels/exec_watch.h"

namespace regprof {

/// Says which labels each process has, before its first sample and when they have changed. A process without samples
/// costs the file nothing.
///
/// A child starts with its parent's facts, and an exec brings those that the ExecWatch read. Since a process can
/// rewrite its title or be moved at any time, /proc is read again at its samples: soon at first, then once a second.
class ProcessLabeller {
 public:
  /// `execs` outlives the labeller.
  ProcessLabeller(ExecWatch& execs, FactChoice choice) : execs_(execs), choice_(choice) {}

  /// Sees each record in order. Returns null, or a record to deliver before this one, valid until the next call.
  [[nodiscard]] const Record* observe(const Record& record);

 private:
  struct Known {
    ProcessFacts facts;
    /// The exec whose facts may still come from the ExecWatch, and the name that it gave.
    std::optional<std::uint64_t> exec_ns;
    std::string exec_name;
    /// When to read /proc again, and how long the wait before that is.
    std::uint64_t due_ns = 0;
    std::uint64_t interval_ns = 0;
    /// Until when its children get `facts` without another look.
    std::uint64_t inherited_until_ns = 0;
    /// What the last record said.
    std::string stated;
    std::uint64_t exit_ns = 0;
  };

  void follow(const TaskRecord& task, std::uint64_t time_ns);
  const Record* state_labels(const Record& sample, std::uint32_t pid, std::uint32_t tid);
  void take_exec_facts(std::uint32_t pid, Known& process);
  void forget_old(std::uint64_t time_ns);

  ExecWatch& execs_;
  FactChoice choice_;
  absl::flat_hash_map<std::uint32_t, Known> processes_;
  /// Times and pids, oldest first.
  std::deque<std::pair<std::uint64_t, std::uint32_t>> exits_;
  std::deque<std::pair<std::uint64_t, std::uint32_t>> recent_execs_;
  Record statement_;
};

}  // namespace regprof
