#pragma once

#include <cstdint>
#include <deque>
#include <unordered_set>
#include <vector>

#include "capture/scripts/program_key.h"
#include "perfdata/records/record.h"

namespace regprof {

/// Tells when a process can be forgotten. Its samples trail an EXIT record, and that may be of just one thread.
class ExitingProcesses {
 public:
  /// /proc can be far ahead of the records, so it is asked only once the first thread has exited.
  void add(const TaskRecord& exit, std::uint64_t time_ns) {
    if (exit.tid == exit.pid) leaderless_.insert(exit.pid);
    if (leaderless_.contains(exit.pid)) exits_.emplace_back(exit.pid, time_ns);
  }

  [[nodiscard]] std::vector<std::uint32_t> take_gone(std::uint64_t time_ns) {
    constexpr std::uint64_t kKeptAfterExitNs = 500'000'000;
    std::vector<std::uint32_t> gone;
    for (; !exits_.empty() && exits_.front().second + kKeptAfterExitNs < time_ns; exits_.pop_front()) {
      if (!program_of(exits_.front().first)) gone.push_back(exits_.front().first);
    }
    for (const std::uint32_t pid : gone) leaderless_.erase(pid);
    return gone;
  }

 private:
  /// The earliest first.
  std::deque<std::pair<std::uint32_t, std::uint64_t>> exits_;
  std::unordered_set<std::uint32_t> leaderless_;
};

}  // namespace regprof
