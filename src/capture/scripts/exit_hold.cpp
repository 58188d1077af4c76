#include "capture/scripts/exit_hold.h"

#include <chrono>
#include <tuple>

#include "capture/target/procfs.h"

namespace regprof {

ExitHold::ExitHold(std::uint32_t pid) { std::ignore = tracer_.start({}, {pid}); }

void ExitHold::note_progress(std::uint64_t time_ns) {
  const std::lock_guard lock(mutex_);
  progress_ns_ = time_ns;
  progressed_.notify_one();
}

void ExitHold::on_exiting() {
  // A recorder that is far behind, or whose output is blocked, must not keep a program from ending.
  constexpr std::chrono::seconds kLongestStall{2};
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  const std::uint64_t exit_ns = kernel_time_ns();
  std::unique_lock lock(mutex_);
  while (progress_ns_ < exit_ns && std::chrono::steady_clock::now() < deadline) {
    if (progressed_.wait_for(lock, kLongestStall) == std::cv_status::timeout) return;
  }
}

}  // namespace regprof
