#pragma once

#include <algorithm>
#include <span>

#include "base/address.h"
#include "base/bytes.h"

namespace regprof {

/// A copy of some of a task's memory, or a record of what a runtime's BPF part found there.
struct MemoryRegion {
  Address start;
  Bytes bytes;
  /// Zero for a copy. A record has its runtime's tag, and no address.
  std::uint32_t record_tag = 0;

  /// From `address` to the region's end. Empty if it lies outside.
  [[nodiscard]] Bytes from(Address address) const {
    return record_tag == 0 && address - start < bytes.size() ? bytes.subspan(address - start) : Bytes{};
  }
};

/// All that was copied of a task's memory at the moment of a sample.
struct SampleMemory {
  /// From the user sp upwards. Nearly every read is from here.
  MemoryRegion stack;
  /// Whatever else the capture took, such as the red zone, the code at the pc, or a stack that the task has left.
  std::span<const MemoryRegion> others;

  /// The bytes from `address` to the end of the first region that has at least `size` there. Else empty.
  [[nodiscard]] Bytes at(Address address, std::size_t size = 1) const {
    if (const Bytes bytes = stack.from(address); bytes.size() >= size) return bytes;
    for (const MemoryRegion& region : others) {
      if (const Bytes bytes = region.from(address); bytes.size() >= size) return bytes;
    }
    return {};
  }

  /// The words of a runtime's record. Empty if the capture made none.
  [[nodiscard]] Words record(std::uint32_t tag) const {
    const auto found = std::ranges::find(others, tag, &MemoryRegion::record_tag);
    return found != others.end() ? Words(found->bytes, std::endian::native) : Words{};
  }
};

}  // namespace regprof
