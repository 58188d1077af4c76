#pragma once

#include "capture/capture_options.h"
#include "perfdata/header/recording_info.h"

namespace regprof {

inline constexpr std::uint64_t kDefaultHeapBytes = 512 << 10;
inline constexpr std::uint64_t kMostHeapBytes = std::uint64_t{1} << 40;

/// The events that the recorder writes samples of. See model/heap_block.h for the others.
struct HeapEvents {
  const Event* allocated = nullptr;
  const Event* mapped = nullptr;
  const Event* freed = nullptr;
};

/// Appends them all to `info`. The kernel counts none of them.
HeapEvents declare_heap_events(std::uint64_t mean_bytes, RecordingInfo& info);

/// The bytes that a sampled block stands for: its size, divided by the probability that it was sampled.
[[nodiscard]] std::uint64_t sampled_block_weight(std::uint64_t size, std::uint64_t mean_bytes);

/// Whether --heap is all that is asked for, so that the kernel takes no samples.
[[nodiscard]] inline bool records_only_heap(const CaptureOptions& options) {
  return options.heap_bytes && options.events.empty() && options.calls.empty() && !options.off_cpu;
}

}  // namespace regprof
