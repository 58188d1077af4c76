#include "capture/accounting/speed_probe.h"

#include <pthread.h>

#include <algorithm>

#include "base/text/quantity.h"
#include "capture/events/opening.h"

namespace regprof {
namespace {

/// Each multiplication waits for the one before, so the loop's time follows the clock speed and little else.
/// Recordings compare by it, so its length must not change.
std::uint64_t time_fixed_loop() {
  constexpr int kMultiplications = 5000;
  constexpr int kTries = 3;
  std::uint64_t least_ns = UINT64_MAX;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const std::uint64_t start_ns = monotonic_ns();
    std::uint64_t product = start_ns;
    // A loop of a few instructions has spells at half speed on AMD's Zen, which other code does not share.
#pragma GCC unroll 50
    for (int step = 0; step < kMultiplications; ++step) {
      product *= product;
      asm volatile("" : "+r"(product));
    }
    least_ns = std::min(least_ns, monotonic_ns() - start_ns);
  }
  return least_ns;
}

}  // namespace

SpeedProbe::SpeedProbe() {
  sched_getaffinity(0, sizeof allowed_, &allowed_);
  sem_init(&wanted_, 0, 0);
  thread_ = std::thread([this] { run(); });
}

SpeedProbe::~SpeedProbe() {
  is_ending_ = true;
  pthread_setaffinity_np(thread_.native_handle(), sizeof allowed_, &allowed_);
  sem_post(&wanted_);
  thread_.join();
  sem_destroy(&wanted_);
}

void SpeedProbe::follow(std::uint32_t cpu, std::uint64_t time_ns, TimeAccount& account) {
  constexpr std::uint64_t kIntervalNs = 100'000'000;
  // After longer than this, the target may have left the CPU.
  constexpr std::uint64_t kFreshNs = 20'000'000;
  if (time_ns < due_ns_ || !CPU_ISSET(cpu, &allowed_) || kernel_time_ns() > time_ns + kFreshNs) return;
  due_ns_ = time_ns + kIntervalNs;
  if (const std::uint64_t result_ns = result_ns_.exchange(0)) {
    ++account.speed_probes;
    account.speed_probe_ns += result_ns;
  }
  cpu_set_t only{};
  CPU_SET(cpu, &only);
  if (pthread_setaffinity_np(thread_.native_handle(), sizeof only, &only) == 0) sem_post(&wanted_);
}

void SpeedProbe::run() {
  pthread_setname_np(pthread_self(), "regprof-probe");
  while (!is_ending_) {
    if (sem_wait(&wanted_) == 0) result_ns_ = time_fixed_loop();
  }
}

}  // namespace regprof
