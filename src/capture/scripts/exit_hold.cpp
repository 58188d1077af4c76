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
  constexpr std::chrono::seconds kLongestHold{2};
  const std::uint64_t exit_ns = kernel_time_ns();
  std::unique_lock lock(mutex_);
  progressed_.wait_for(lock, kLongestHold, [&] { return progress_ns_ >= exit_ns; });
}

}  // namespace regprof
