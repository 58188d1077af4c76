#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>

#include "base/address.h"

namespace regprof {

/// Remembers what holds for a whole range of addresses, such as a function's name, so that it is looked up once for
/// them all. It has only the ranges that were asked for, which are few enough to stay in the CPU's cache.
template <class Position, class Value>
class RangeCache {
 public:
  /// Valid until the next `add`.
  [[nodiscard]] const Value* find(Position position) const {
    const auto next = by_end_.upper_bound(position.value);
    return next != by_end_.end() && next->second.start <= position ? &next->second.value : nullptr;
  }

  /// Ranges do not overlap.
  void add(Range<Position> range, Value value) { by_end_.try_emplace(range.end.value, Entry{range.start, value}); }

 private:
  struct Entry {
    Position start;
    Value value;
  };

  absl::btree_map<std::uint64_t, Entry> by_end_;
};

}  // namespace regprof
