#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>

namespace regprof {

/// The tracer keeps a thread stopped while it probes a new caller, which can take milliseconds. It says so here, for
/// the consumer to take that time out of the thread's calls.
class ThreadHolds {
 public:
  struct Hold {
    std::uint32_t tid = 0;
    std::uint64_t end_ns = 0;
  };

  /// Before the thread runs on, so that the hold is here before any later record of that thread is read.
  void add(Hold hold) {
    const std::lock_guard lock(mutex_);
    holds_.push_back(hold);
    first_end_ns_ = holds_.front().end_ns;
  }

  /// The oldest, if it had ended by then.
  [[nodiscard]] std::optional<Hold> take_until(std::uint64_t time_ns) {
    if (time_ns < first_end_ns_) return std::nullopt;
    const std::lock_guard lock(mutex_);
    const Hold hold = holds_.front();
    holds_.pop_front();
    first_end_ns_ = holds_.empty() ? UINT64_MAX : holds_.front().end_ns;
    return hold;
  }

 private:
  std::mutex mutex_;
  std::deque<Hold> holds_;
  std::atomic<std::uint64_t> first_end_ns_ = UINT64_MAX;
};

}  // namespace regprof
