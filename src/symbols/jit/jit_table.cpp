#include "symbols/jit/jit_table.h"

#include <algorithm>
#include <bit>
#include <optional>

namespace regprof {

void JitTable::add(JitFunction function) {
  const Range<Address> range = function.range;
  if (range.end <= range.start) return;
  int shift = 11;
  while (range.size() >> shift >= 16) shift += 4;
  grids_ |= std::uint64_t{1} << shift;
  for (std::uint64_t cell = range.start.value >> shift; cell <= (range.end.value - 1) >> shift; ++cell) {
    cells_[{shift, cell}].push_back(static_cast<std::uint32_t>(functions_.size()));
  }
  functions_.push_back(std::move(function));
}

void JitTable::retire_all(std::uint64_t time_ns) {
  for (JitFunction& function : functions_) function.until_ns = std::min(function.until_ns, time_ns);
}

template <class Visit>
void JitTable::for_each_at(Address address, Visit visit) const {
  for (std::uint64_t grids = grids_; grids != 0; grids &= grids - 1) {
    const int shift = std::countr_zero(grids);
    const auto cell = cells_.find({shift, address.value >> shift});
    if (cell == cells_.end()) continue;
    for (const std::uint32_t index : cell->second) {
      if (functions_[index].range.contains(address)) visit(index);
    }
  }
}

const JitFunction* JitTable::find(Address address, std::uint64_t time_ns) const {
  using Age = std::pair<std::uint64_t, std::uint32_t>;
  std::optional<Age> newest_before;
  std::optional<Age> oldest_after;
  for_each_at(address, [&](std::uint32_t index) {
    const Age age{functions_[index].from_ns, index};
    if (time_ns >= functions_[index].until_ns) return;
    if (age.first <= time_ns) newest_before = std::max(newest_before.value_or(age), age);
    if (age.first > time_ns) oldest_after = std::min(oldest_after.value_or(age), age);
  });
  const std::optional<Age> best = newest_before ? newest_before : oldest_after;
  return best ? &functions_[best->second] : nullptr;
}

std::vector<std::uint32_t> JitTable::history_of(Address address) const {
  std::vector<std::uint32_t> indices;
  for_each_at(address, [&](std::uint32_t index) { indices.push_back(index); });
  return indices;
}

}  // namespace regprof
