#include "capture/heap/mapped_ranges.h"

#include <algorithm>

namespace regprof {

void MappedRanges::add(std::uint64_t address, std::uint64_t bytes, std::uint64_t id) {
  bytes = std::min(bytes, UINT64_MAX - address);
  if (bytes != 0) parts_[address] = {id, bytes};
}

std::vector<MappedRanges::Part> MappedRanges::remove(std::uint64_t address, std::uint64_t bytes) {
  const std::uint64_t end = address + std::min(bytes, UINT64_MAX - address);
  std::vector<Part> removed;
  auto next = parts_.upper_bound(address);
  if (next != parts_.begin()) --next;
  while (next != parts_.end() && next->first < end && address < end) {
    const auto [start, part] = *next;
    const std::uint64_t part_end = start + part.bytes;
    if (part_end <= address) {
      ++next;
      continue;
    }
    next = parts_.erase(next);
    removed.push_back({part.id, std::min(end, part_end) - std::max(address, start)});
    if (start < address) add(start, address - start, part.id);
    if (end < part_end) add(end, part_end - end, part.id);
  }
  return removed;
}

}  // namespace regprof
