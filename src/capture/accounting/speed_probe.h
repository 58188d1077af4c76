#pragma once

#include <sched.h>
#include <semaphore.h>

#include <atomic>
#include <cstdint>
#include <thread>

#include "model/time_account.h"

namespace regprof {

/// Times a fixed loop where the target runs, so that `diff` can tell a slower clock from a slower program. The
/// recorder's own CPU will not do, since each core can have a clock speed of its own.
///
/// The loop has a thread of its own, which shares no lock, since a real-time target may never let it run.
class SpeedProbe {
 public:
  SpeedProbe();
  ~SpeedProbe();

  /// The target ran on `cpu` at `time_ns`. Starts a probe there if one is due, and adds the last one to `account`.
  void follow(std::uint32_t cpu, std::uint64_t time_ns, TimeAccount& account);

 private:
  void run();

  /// The recorder stays off any other CPU, such as an isolated one.
  cpu_set_t allowed_{};
  std::uint64_t due_ns_ = 0;
  sem_t wanted_{};
  std::atomic<std::uint64_t> result_ns_ = 0;
  std::atomic<bool> is_ending_ = false;
  std::thread thread_;
};

}  // namespace regprof
