#pragma once

// A traced thread waits for its tracer at each signal and at its exit. So a tracer that the user has not asked for must
// let go before Ctrl-Z suspends it.

#include <cstddef>

namespace regprof {

/// While one of these exists, SIGTSTP ends the tracer whose thread made it, and only then suspends the process. A
/// program that handles or ignores SIGTSTP keeps its own way.
class SuspensionGuard {
 public:
  SuspensionGuard();
  SuspensionGuard(const SuspensionGuard&) = delete;
  SuspensionGuard& operator=(const SuspensionGuard&) = delete;
  ~SuspensionGuard();

  /// The tracer asks whenever a signal has woken it.
  [[nodiscard]] bool must_let_go() const;

 private:
  std::size_t slot_ = 0;
  unsigned suspensions_;
};

}  // namespace regprof
