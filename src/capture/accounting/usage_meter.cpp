#include "capture/accounting/usage_meter.h"

#include <algorithm>
#include <ctime>

#include "base/os/cpu_count.h"
#include "base/text/quantity.h"

namespace regprof {
namespace {

constexpr std::uint64_t kLeastReadingIntervalNs = 100'000'000;

std::uint64_t cpu_clock_ns(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<std::uint64_t>(time.tv_sec * 1'000'000'000L + time.tv_nsec);
}

}  // namespace

bool UsageMeter::is_due() const {
  const std::lock_guard lock(mutex_);
  return monotonic_ns() >= due_ns_;
}

void UsageMeter::start(std::span<const std::uint32_t> pids) {
  const std::lock_guard lock(mutex_);
  if (start_ns_ || !usage_.is_known()) return;
  usage_.restart(pids);
  start_ns_ = monotonic_ns();
  recorder_ns_ = cpu_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

std::optional<TimeAccount> UsageMeter::read(std::span<const std::uint32_t> pids) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t now_ns = monotonic_ns();
  due_ns_ = now_ns + kLeastReadingIntervalNs;
  if (!start_ns_) return std::nullopt;

  const std::uint64_t busy_ns = cpu_clock_ns(CLOCK_THREAD_CPUTIME_ID);
  const TimeAccount before = account_;
  const CpuTime used = usage_.read(pids);
  account_.user_ns = used.user_ns;
  account_.system_ns = used.system_ns;
  account_.wall_ns = now_ns - *start_ns_;
  add_crowding(before, cpu_clock_ns(CLOCK_PROCESS_CPUTIME_ID));
  due_ns_ = std::max(due_ns_, now_ns + 100 * (cpu_clock_ns(CLOCK_THREAD_CPUTIME_ID) - busy_ns));
  return account_;
}

/// The recorder holds the target up only as far as the two together have needed the last of their CPUs.
void UsageMeter::add_crowding(const TimeAccount& before, std::uint64_t recorder_ns) {
  const auto ours = static_cast<double>(recorder_ns - std::exchange(recorder_ns_, recorder_ns));
  const auto theirs = static_cast<double>(excess_of(account_.used_ns(), before.used_ns()));
  const double busy_cpus = (ours + theirs) / std::max(static_cast<double>(account_.wall_ns - before.wall_ns), 1.0);
  const double last_cpus_load = std::clamp(busy_cpus - (usable_cpu_count() - 1), 0.0, 1.0);
  account_.crowding_ns += static_cast<std::uint64_t>(std::min(ours * last_cpus_load, theirs));
}

}  // namespace regprof
