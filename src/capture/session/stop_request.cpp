#include "capture/session/stop_request.h"

#include <sys/eventfd.h>

#include <atomic>
#include <cerrno>

#include "base/text/quantity.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr std::uint64_t kSameRequestNs = 100'000'000;

std::atomic<int> signalled_fd = -1;
std::atomic<unsigned> caught_signals = 0;
std::atomic<std::uint64_t> last_signal_ns = 0;
std::atomic<int> sent_signal = 0;

void on_stop_signal(int signal, siginfo_t* origin, void* /*context*/) {
  const int pending_error = errno;
  if (origin->si_code != SI_KERNEL) sent_signal = signal;
  const std::uint64_t now_ns = monotonic_ns();
  if (caught_signals == 0 || now_ns > last_signal_ns + kSameRequestNs) {
    last_signal_ns = now_ns;
    ++caught_signals;
  }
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
  caught_signals = 0;
  sent_signal = 0;

  struct sigaction action{};
  action.sa_sigaction = on_stop_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction previous{};
    sigaction(signal, nullptr, &previous);
    // An ignored SIGHUP or SIGQUIT stays ignored, as nohup asks. SIGINT does not: a shell ignores it for every
    // background job, and scripts still send it to stop a recorder.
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

unsigned StopRequest::signal_count() const { return replaced_.empty() ? 0 : caught_signals.load(); }

int StopRequest::take_sent_signal() { return replaced_.empty() ? 0 : sent_signal.exchange(0); }

}  // namespace regprof
