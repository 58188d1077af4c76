#pragma once

#include <deque>
#include <unordered_map>

#include "capture/session/owned_record.h"
#include "capture/waits/switch_costs.h"

namespace regprof {

/// Turns context switches into samples whose period is the time that a thread was off its CPU, blocked or preempted.
class WaitTracker {
 public:
  /// A long wait is delivered in slices of about this length, so that it shows while it lasts.
  static constexpr std::uint64_t kSliceNs = 1'000'000'000;
  /// A woken thread that has no CPU after this long is `runnable` from then on. An idle CPU takes it sooner.
  static constexpr std::uint64_t kWakingNs = 200'000;

  WaitTracker(const Event& event, SwitchCosts& costs) : event_(event), costs_(costs) {}

  /// For a thread that was already waiting when sampling began, at `since_ns`. The sample's time is when its stack
  /// was read: if the wait turns out to have ended before that, the stack is a later one's and is not used.
  void add_sleeper(const RawSample& sample, std::uint64_t since_ns, WaitReason reason = WaitReason::other);

  /// Sees every record in time order, and adds the wait that it ends. True if the record has no other use.
  bool consume(const Record& record, Outbox& out);
  /// Notes a wake-up. False if it ends no wait, as when the thread had not yet gone to sleep.
  bool wake(std::uint32_t tid, std::uint64_t time_ns, bool has_waker);
  /// Comes before each record. Adds the waits of the threads that have become `runnable` by its time.
  void advance(std::uint64_t time_ns, Outbox& out);
  /// Adds the waits that have lasted for at least `least_ns` by this time, and lets them go on.
  void slice(std::uint64_t time_ns, std::uint64_t least_ns, Outbox& out);

 private:
  enum class Phase : std::uint8_t { leaving, waiting, exited };
  struct Thread {
    Phase phase = Phase::leaving;
    std::uint64_t since_ns = 0;
    OwnedRecord sample;
    WaitState state;
    /// Zero until it is woken.
    std::uint64_t woken_ns = 0;
  };

  void on_switch(const Record& record, SwitchRecord change, Outbox& out);
  [[nodiscard]] OwnedRecord keep(const RawSample& sample) const;
  static void deliver(Thread& thread, std::uint64_t time_ns, Outbox& out);

  const Event& event_;
  SwitchCosts& costs_;
  /// The threads that are off their CPUs.
  std::unordered_map<std::uint32_t, Thread> threads_;
  /// The times and tids of the latest wake-ups, oldest first.
  std::deque<std::pair<std::uint64_t, std::uint32_t>> woken_;
};

}  // namespace regprof
