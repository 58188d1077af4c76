#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "model/capture_facts.h"

namespace regprof {

/// `a - b`, or zero if `b` is larger.
[[nodiscard]] constexpr std::uint64_t excess_of(std::uint64_t a, std::uint64_t b) { return a - std::min(a, b); }

/// Where a target's CPU time went while it was recorded. The time that it used is the samples', plus the cost of
/// sampling, plus the rest, which is unsampled.
struct TimeAccount {
  /// By the kernel's own accounting.
  std::uint64_t user_ns = 0;
  std::uint64_t system_ns = 0;
  /// What the samples stand for.
  std::uint64_t sampled_ns = 0;
  /// What regprof spent in the target's place, and took out of the samples' weights.
  std::uint64_t sampling_ns = 0;
  std::uint64_t wall_ns = 0;

  /// How long copying stacks has held the target up.
  std::uint64_t delay_ns = 0;
  /// The recorder's own CPU time, as far as it left the target short of CPUs.
  std::uint64_t crowding_ns = 0;
  /// Threads and processes that ended.
  std::uint64_t exits = 0;
  /// Time in programs that the kernel hid from the recorder, such as setuid ones.
  std::uint64_t hidden_ns = 0;
  /// Samples that were skipped because their stacks were deep. Others have their weight.
  std::uint64_t thinned = 0;
  /// How often the recorder timed one fixed loop, and the sum of the times. They tell the CPU's clock speed.
  std::uint64_t speed_probes = 0;
  std::uint64_t speed_probe_ns = 0;

  [[nodiscard]] std::uint64_t used_ns() const { return user_ns + system_ns; }
  [[nodiscard]] std::uint64_t unsampled_ns() const { return excess_of(used_ns(), sampled_ns + sampling_ns); }

  TimeAccount& operator+=(const TimeAccount& more);
  /// What has been added since `earlier`.
  [[nodiscard]] TimeAccount since(const TimeAccount& earlier) const;
  bool operator==(const TimeAccount&) const = default;
};

/// Recordings store the fields in this order, so a new one goes last.
inline constexpr std::array kTimeAccountFields{
    &TimeAccount::user_ns,   &TimeAccount::system_ns, &TimeAccount::sampled_ns,   &TimeAccount::sampling_ns,
    &TimeAccount::wall_ns,   &TimeAccount::delay_ns,  &TimeAccount::crowding_ns,  &TimeAccount::exits,
    &TimeAccount::hidden_ns, &TimeAccount::thinned,   &TimeAccount::speed_probes, &TimeAccount::speed_probe_ns};

inline TimeAccount& TimeAccount::operator+=(const TimeAccount& more) {
  for (const auto field : kTimeAccountFields) this->*field += more.*field;
  return *this;
}

inline TimeAccount TimeAccount::since(const TimeAccount& earlier) const {
  TimeAccount added;
  for (const auto field : kTimeAccountFields) added.*field = excess_of(this->*field, earlier.*field);
  return added;
}

/// Whether 5% of the time is unsampled, and that is more than the steps in which both sides count can explain.
[[nodiscard]] inline bool has_shortfall(const TimeAccount& time, const CaptureFacts& capture) {
  constexpr std::uint64_t kAccountingStepsNs = 20'000'000;
  return time.unsampled_ns() >= std::max(time.used_ns() / 20, kAccountingStepsNs + 4 * capture.period_ns);
}

}  // namespace regprof
