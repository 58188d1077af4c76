#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "capture/scripts/program_key.h"

namespace regprof {

/// Tells when a process can be forgotten. Its samples trail an EXIT record, and that may be of just one thread.
class ExitingProcesses {
 public:
  void add(std::uint32_t pid, std::uint64_t time_ns) { exits_.emplace_back(pid, time_ns); }

  [[nodiscard]] std::vector<std::uint32_t> take_gone(std::uint64_t time_ns) {
    constexpr std::uint64_t kKeptAfterExitNs = 500'000'000;
    std::vector<std::uint32_t> gone;
    for (; !exits_.empty() && exits_.front().second + kKeptAfterExitNs < time_ns; exits_.pop_front()) {
      if (!program_of(exits_.front().first)) gone.push_back(exits_.front().first);
    }
    return gone;
  }

 private:
  /// The earliest first.
  std::deque<std::pair<std::uint32_t, std::uint64_t>> exits_;
};

}  // namespace regprof
