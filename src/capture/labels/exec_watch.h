#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "capture/labels/process_facts.h"
#include "perfdata/records/record.h"

namespace regprof {

/// Reads the facts of each program as it starts. That is done on the thread that empties the rings, which an exec wakes
/// at once: by the time that its samples are unwound, a compiler may be long gone.
class ExecWatch {
 public:
  using Reader = std::function<ProcessFacts(std::uint32_t pid, FactChoice)>;

  explicit ExecWatch(FactChoice choice, Reader reader = read_process_facts)
      : choice_(choice), reader_(std::move(reader)) {}

  /// For the drain thread: each tracking record of a batch in order, and then `read_new_programs`.
  void observe(const Record& record);
  void read_new_programs();

  /// The rest is for the thread that consumes the records. This is what was read of the program that began at that
  /// exec.
  [[nodiscard]] ProcessFacts facts_of(std::uint32_t pid, std::uint64_t exec_ns) const;
  /// Reads /proc now. Empty if the id is known to stand for another program than at `time_ns`.
  [[nodiscard]] ProcessFacts read_unless_replaced(std::uint32_t pid, std::uint64_t time_ns) const;
  /// Frees what is known of the programs that began before then.
  void forget_before(std::uint64_t time_ns);

 private:
  /// A process id, and the time of an exec or of the fork that took the id.
  using Start = std::pair<std::uint32_t, std::uint64_t>;

  FactChoice choice_;
  Reader reader_;
  /// The drain thread's own: by pid, the time of an exec whose facts are not all read.
  absl::flat_hash_map<std::uint32_t, std::uint64_t> unread_;
  std::uint64_t latest_ns_ = 0;

  mutable std::mutex mutex_;
  std::map<Start, ProcessFacts> starts_;
  std::deque<Start> oldest_first_;
};

}  // namespace regprof
