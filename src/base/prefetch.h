#pragma once

#include <algorithm>

#include "base/bytes.h"

namespace regprof {

/// Prefetches the byte at `offset`, if it is in bounds. The hint is non-temporal: the data is read once, and should not
/// evict anything.
inline void prefetch(Bytes bytes, std::size_t offset) {
  if (offset < bytes.size()) __builtin_prefetch(bytes.data() + offset, 0, 0);
  // GCC would otherwise take a function that only prefetches for one without effect, and drop calls to it.
  asm volatile("");
}

/// The same for `size` bytes.
inline void prefetch(Bytes bytes, std::size_t offset, std::size_t size) {
  constexpr std::size_t kCacheLineBytes = 64;
  const std::size_t end = std::min(bytes.size(), offset + size);
  for (; offset < end; offset += kCacheLineBytes) prefetch(bytes, offset);
}

}  // namespace regprof
