#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>

namespace regprof {

/// Keeps a thread's CPU time and waits together within the time that it has lived.
///
/// Waits are measured, but CPU time is sampled, and threads that take turns on a CPU share its timer. One that has had
/// more samples than it earned gives the excess back from its next waits.
class ThreadLedger {
 public:
  void add_cpu_time(std::uint32_t tid, std::uint64_t time_ns);
  /// Of a wait that ends at `end_ns`, the part that the thread has room for.
  [[nodiscard]] std::uint64_t admit_wait(std::uint32_t tid, std::uint64_t end_ns, std::uint64_t wait_ns);
  void forget(std::uint32_t tid) { threads_.erase(tid); }

 private:
  /// From the start of the thread's first wait.
  struct Entry {
    std::uint64_t start_ns = 0;
    std::uint64_t given_ns = 0;
    /// The largest CPU sample. A sample stands for time after it as much as before it.
    std::uint64_t slack_ns = 0;
  };

  absl::flat_hash_map<std::uint32_t, Entry> threads_;
};

}  // namespace regprof
