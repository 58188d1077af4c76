#pragma once

#include <algorithm>

#include "base/bytes.h"

namespace regprof {

/// Starts to bring up to `size` bytes from `offset` on into the CPU's cache, as bytes that are read once and
/// should push out nothing else. What lies outside `bytes` is left out.
inline void prefetch(Bytes bytes, std::size_t offset, std::size_t size = 1) {
  constexpr std::size_t kCacheLineBytes = 64;
  const std::size_t end = std::min(bytes.size(), offset + size);
  for (; offset < end; offset += kCacheLineBytes) {
    __builtin_prefetch(bytes.data() + offset, 0, 0);
    // GCC would otherwise take a function that only prefetches for one without effect, and drop calls to it.
    asm volatile("");
  }
}

}  // namespace regprof
