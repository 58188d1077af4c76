#include "capture/trace/suspension.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <ctime>

#include "capture/trace/tracer.h"

namespace regprof {
namespace {

std::array<std::atomic<pid_t>, 256> guarded_threads;
std::atomic<unsigned> suspension_count = 0;

void on_suspend(int /*signal*/) {
  constexpr int kMostWakings = 200;
  constexpr timespec kPause{.tv_sec = 0, .tv_nsec = 1'000'000};
  const int pending_error = errno;
  ++suspension_count;
  int wakings = 0;
  for (const std::atomic<pid_t>& thread : guarded_threads) {
    // The kernel lets the traced threads go when their tracer has ended.
    while (thread != 0 && tgkill(getpid(), thread, Tracer::kWakeSignal) == 0 && ++wakings < kMostWakings)
      nanosleep(&kPause, nullptr);
  }
  // The handler has been reset, so this one suspends.
  kill(getpid(), SIGTSTP);
  errno = pending_error;
}

}  // namespace

SuspensionGuard::SuspensionGuard() : suspensions_(suspension_count) {
  for (pid_t none = 0;
       slot_ < guarded_threads.size() && !guarded_threads[slot_].compare_exchange_strong(none, gettid()); none = 0)
    ++slot_;
  struct sigaction action{};
  sigaction(SIGTSTP, nullptr, &action);
  if (action.sa_handler != SIG_DFL) return;
  action.sa_handler = on_suspend;
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  sigaction(SIGTSTP, &action, nullptr);
}

SuspensionGuard::~SuspensionGuard() {
  if (slot_ < guarded_threads.size()) guarded_threads[slot_] = 0;
}

bool SuspensionGuard::must_let_go() const { return suspension_count != suspensions_; }

}  // namespace regprof
