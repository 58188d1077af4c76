#include "capture/session/stop_request.h"

#include <sys/eventfd.h>

#include <atomic>
#include <cerrno>

#include "regprof/error.h"

namespace regprof {
namespace {

std::atomic<int> signalled_fd = -1;
std::atomic<bool> was_signalled = false;
std::atomic<int> sent_signal = 0;

void on_stop_signal(int signal, siginfo_t* origin, void* /*context*/) {
  const int pending_error = errno;
  if (origin->si_code != SI_KERNEL) sent_signal = signal;
  was_signalled = true;
  eventfd_write(signalled_fd, 1);
  errno = pending_error;
}

}  // namespace

StopRequest::StopRequest() : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!fd_) throw Error("cannot make an eventfd: " + errno_text(errno), "Raise `ulimit -n`.");
}

void StopRequest::catch_signals() {
  int unclaimed = -1;
  if (!signalled_fd.compare_exchange_strong(unclaimed, fd_.get())) return;
  was_signalled = false;
  sent_signal = 0;

  struct sigaction action{};
  action.sa_sigaction = on_stop_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction previous{};
    sigaction(signal, nullptr, &previous);
    // nohup means it. A shell ignores SIGINT for any job in the background, where scripts still use it to stop us.
    if (previous.sa_handler == SIG_IGN && (signal == SIGHUP || signal == SIGQUIT)) continue;
    sigaction(signal, &action, nullptr);
    replaced_.emplace_back(signal, previous);
  }
}

StopRequest::~StopRequest() {
  for (const auto& [signal, previous] : replaced_) sigaction(signal, &previous, nullptr);
  if (!replaced_.empty()) signalled_fd = -1;
}

void StopRequest::raise() {
  is_raised_ = true;
  nudge();
}

void StopRequest::nudge() const { eventfd_write(fd_.get(), 1); }

bool StopRequest::is_raised() const {
  eventfd_t count = 0;
  eventfd_read(fd_.get(), &count);
  return is_raised_ || came_by_signal();
}

bool StopRequest::came_by_signal() const { return !replaced_.empty() && was_signalled; }

int StopRequest::take_sent_signal() { return replaced_.empty() ? 0 : sent_signal.exchange(0); }

}  // namespace regprof
