#pragma once

// Who held a lock during a wait.
//
// A release wakes one waiter. So of three threads that queue up behind a long holder, only the first is woken by it,
// and the others by the waiter before them, who held the lock for a moment. Each release therefore answers for the time
// since the release before it, in every wait that spans that time.

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "model/wait.h"

namespace regprof {

class LockHistory {
 public:
  struct Release {
    /// The function that made it. Empty if that is not known.
    std::string_view function;
    std::shared_ptr<const Waker> waker;
  };
  /// A process, and the address of a futex word.
  using Lock = std::pair<std::uint32_t, std::uint64_t>;

  /// Notes the release that ended a wait, which began at `since_ns`. Gives the one whose function held the lock longest
  /// in that time.
  [[nodiscard]] Release add(Lock lock, std::uint64_t since_ns, const Release& release);
  void clear() { releases_.clear(); }

 private:
  /// The latest, in time order.
  absl::flat_hash_map<Lock, std::deque<Release>> releases_;
};

}  // namespace regprof
