#pragma once

// Why a thread was off its CPU, and who ended that. The recorder notes what only it can see, and a reader works out
// the rest from the names in the wait's stack.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/location.h"

namespace regprof {

/// Recordings store these numbers.
enum class WaitReason : std::uint8_t {
  other,
  preempted,  ///< Its CPU was given to another thread.
  runnable,   ///< It had been woken, and no CPU was free.
  lock,
  condition,  ///< For another thread or process to signal or to end.
  futex,      ///< A lock or a condition: nothing tells which.
  sleep,
  io,
  poll,
};

inline constexpr auto kWaitReasonNames = std::to_array<std::string_view>(
    {"other", "preempted", "runnable", "lock", "condition", "futex", "sleep", "io", "poll"});

[[nodiscard]] constexpr std::string_view name(WaitReason reason) {
  return kWaitReasonNames.at(static_cast<std::size_t>(reason));
}

/// The keys of a wait's labels.
namespace wait_label {
inline constexpr std::string_view kReason = "wait";
/// The name of the thread that woke it.
inline constexpr std::string_view kWaker = "waker";
inline constexpr std::string_view kLock = "lock";
/// The function that held the lock for the largest part of the wait.
inline constexpr std::string_view kHolder = "holder";
}  // namespace wait_label

/// What the capture knows of a wait.
struct WaitState {
  /// `other` if the thread was blocked, and only its stack can tell why.
  WaitReason reason = WaitReason::other;
  /// The time of the wake-up sample that ended it, or zero.
  std::uint64_t woken_ns = 0;
};

/// The first argument of a system call that has the arguments of a futex wait. Only the stack tells whether it is one.
struct FutexWord {
  Address address;
  /// It inherits priority, or is expected to be 2, as the mutexes of glibc and Rust are while they are contended.
  bool looks_like_mutex = false;
  /// The static variable that holds it, as "name" or "name+0x10". Empty if there is none.
  std::string name;
};

/// A thread at the moment when it woke another.
struct Waker {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t time_ns = 0;
  std::string comm;
  /// Its user stack, leaf first. Empty if its process is not recorded.
  std::vector<Frame> frames;
  std::vector<const Location*> locations;
  StackEnd stack_end = StackEnd::no_user_state;
};

struct Wait {
  WaitReason reason = WaitReason::other;
  /// Null for an interrupt, such as a timer's, for a wait that goes on, and without BPF.
  std::shared_ptr<const Waker> waker;
  /// For a lock, the release that ended the largest part of the wait. Of several waiters, a release wakes only one.
  std::shared_ptr<const Waker> holder;
};

}  // namespace regprof
