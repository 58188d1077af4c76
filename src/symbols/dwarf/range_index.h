#pragma once

#include <algorithm>
#include <vector>

#include "base/address.h"

namespace regprof {

/// Values by address range. Where ranges overlap, the one that starts last wins.
template <class Value>
class RangeIndex {
 public:
  /// Linkers move the debug info of code that they discard to address 0 or 1, or to the very top.
  void add(Range<ElfAddress> range, Value value) {
    if (range.start.value <= 1 || range.end <= range.start) return;
    entries_.push_back({range.start.value, range.end.value, 0, value});
    is_sorted_ = false;
  }

  [[nodiscard]] const Value* find(ElfAddress address) {
    if (!is_sorted_) sort();
    auto entry = std::partition_point(entries_.begin(), entries_.end(),
                                      [&](const Entry& candidate) { return candidate.start <= address.value; });
    while (entry != entries_.begin() && address.value < entry[-1].furthest_end) {
      --entry;
      if (address.value < entry->end) return &entry->value;
    }
    return nullptr;
  }

 private:
  struct Entry {
    std::uint64_t start;
    std::uint64_t end;
    /// The highest end of this entry and all before it, which tells a backward search when to stop.
    std::uint64_t furthest_end;
    Value value;
  };

  void sort() {
    std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) { return a.start < b.start; });
    std::uint64_t furthest = 0;
    for (Entry& entry : entries_) entry.furthest_end = furthest = std::max(furthest, entry.end);
    is_sorted_ = true;
  }

  std::vector<Entry> entries_;
  bool is_sorted_ = true;
};

}  // namespace regprof
