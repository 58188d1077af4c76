#include "capture/rings/drain_thread.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/text/quantity.h"

namespace regprof {
namespace {

constexpr std::uint64_t kTickNs = 125'000'000;
constexpr std::uint64_t kLongestTickNs = 500'000'000;
/// A program that starts makes a dozen tracking records. This gathers them into one wake-up.
constexpr std::uint64_t kTrackingPauseNs = 1'000'000;
constexpr int kDrainNiceness = -15;

std::uint64_t count_ns(std::chrono::nanoseconds time) { return static_cast<std::uint64_t>(time.count()); }

/// At a low rate, waking up costs more than the samples do, so a tick then waits for ten of them.
std::uint64_t tick_ns_for(const CaptureOptions& options) {
  const bool has_other_samples = options.off_cpu || options.heap_bytes || !options.calls.empty();
  if (!options.frequency_hz || has_other_samples) return kTickNs;
  return std::clamp<std::uint64_t>(10'000'000'000 / *options.frequency_hz, kTickNs, kLongestTickNs);
}

}  // namespace

DrainThread::DrainThread(Parts parts) : parts_(std::move(parts)) {
  watched_.push_back({.fd = parts_.stop.fd(), .events = POLLIN});
  for (const int fd : parts_.target.end_descriptors()) watched_.push_back({.fd = fd, .events = POLLIN});
  first_ring_ = watched_.size();
  thread_ = std::thread([this] { run(); });
}

DrainThread::~DrainThread() {
  parts_.stop.raise();
  join();
}

void DrainThread::begin() {
  if (parts_.options.delay.count() == 0) {
    parts_.events.start_sampling();
    parts_.meter.start(parts_.target.whole_processes());
  }
  start_ns_ = monotonic_ns() + count_ns(parts_.options.delay);
  parts_.stop.nudge();
}

void DrainThread::join() {
  if (thread_.joinable()) thread_.join();
}

void DrainThread::watch_rings() {
  if (watched_.size() == first_ring_ + 2 * parts_.rings.size()) return;
  watched_.resize(first_ring_);
  for (const CpuRings& rings : parts_.rings) watched_.push_back({.fd = rings.samples->fd(), .events = POLLIN});
  for (const CpuRings& rings : parts_.rings) watched_.push_back({.fd = rings.tracking->fd(), .events = POLLIN});
}

void DrainThread::run() {
  pthread_setname_np(pthread_self(), "regprof-drain");
  // The rings must be emptied on time even when the target keeps every CPU busy. This needs CAP_SYS_NICE.
  setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kDrainNiceness);
  try {
    drain_until_end();
    const std::optional<TimeAccount> usage = parts_.meter.read(parts_.events.processes());
    parts_.events.stop();
    parts_.on_end();
    parts_.drain.drain_last(usage);
    parts_.queue.close();
  } catch (...) {
    parts_.events.stop();
    parts_.queue.close(std::current_exception());
  }
}

void DrainThread::drain_until_end() {
  const CaptureOptions& options = parts_.options;
  bool is_delayed = options.delay.count() > 0;
  const std::uint64_t tick_ns = tick_ns_for(options);
  bool saw_tracking = false;
  while (true) {
    const std::uint64_t now_ns = monotonic_ns();
    std::uint64_t wake_ns = now_ns + (saw_tracking ? kTrackingPauseNs : std::min(tick_ns, parts_.longest_wait_ns()));
    if (const std::uint64_t start_ns = start_ns_; start_ns != 0) {
      const std::uint64_t end_ns = options.duration ? start_ns + count_ns(*options.duration) : UINT64_MAX;
      if (now_ns >= end_ns || parts_.target.has_ended()) return;
      if (is_delayed && now_ns >= start_ns) {
        parts_.events.start_sampling();
        parts_.meter.start(parts_.events.processes());
        is_delayed = false;
      }
      wake_ns = std::min(wake_ns, is_delayed ? start_ns : end_ns);
    }
    if (!sleep(wake_ns, !saw_tracking)) return;
    saw_tracking = parts_.drain.drain();
  }
}

bool DrainThread::sleep(std::uint64_t wake_ns, bool wakes_for_tracking) {
  // A CPU that has come online adds its rings.
  watch_rings();
  const std::uint64_t left_ns = wake_ns - std::min(monotonic_ns(), wake_ns);
  const timespec timeout{.tv_sec = 0, .tv_nsec = static_cast<long>(left_ns)};
  const std::size_t count = watched_.size() - (wakes_for_tracking ? 0 : parts_.rings.size());
  if (ppoll(watched_.data(), count, &timeout, nullptr) <= 0) return true;
  // One of several processes has ended, and its descriptor would wake us for ever.
  for (std::size_t index = 1; index < first_ring_; ++index) {
    if (watched_[index].revents != 0) watched_[index].fd = -1;
  }
  return watched_.front().revents == 0 || !parts_.stop.is_raised();
}

}  // namespace regprof
