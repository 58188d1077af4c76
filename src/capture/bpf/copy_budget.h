#pragma once

#include <deque>
#include <optional>

#include "model/event.h"

namespace regprof {

/// How much time the BPF program may spend on copying stacks. It keeps to that by skipping samples of deep stacks, and
/// by giving those that it takes the weight of the others.
struct CopyBudget {
  /// The most that is copied on average. This alone bounds the events whose every sample counts.
  std::uint64_t bytes_per_microsecond = 2500;
  /// The most that a timer's or a counter's sample may cost on average. Zero if none may be skipped.
  std::uint64_t sample_ns = 0;
  /// A stack up to this size is always copied, and its cost is not measured.
  std::uint64_t cheap_bytes = 32 << 10;
  /// The most that one copy may take. Zero means no limit.
  std::uint64_t longest_ns = 0;
};

/// How long hardware counters' interrupts may take on average before the kernel lowers
/// kernel.perf_event_max_sample_rate for the whole machine. None if it never does.
[[nodiscard]] std::optional<std::uint64_t> interrupt_limit_ns();

[[nodiscard]] CopyBudget copy_budget_for(const std::deque<Event>& events, std::optional<std::uint64_t> limit_ns);

}  // namespace regprof
