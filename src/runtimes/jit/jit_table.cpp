#include "runtimes/jit/jit_table.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <optional>
#include <ranges>

namespace regprof {

namespace {

/// A union of address ranges.
class CoveredRanges {
 public:
  [[nodiscard]] bool covers(Range<Address> range) const {
    const auto after = ends_by_start_.upper_bound(range.start);
    return after != ends_by_start_.begin() && std::prev(after)->second >= range.end;
  }

  void add(Range<Address> range) {
    auto next = ends_by_start_.upper_bound(range.start);
    if (next != ends_by_start_.begin() && std::prev(next)->second >= range.start) range.start = (--next)->first;
    for (; next != ends_by_start_.end() && next->first <= range.end; next = ends_by_start_.erase(next)) {
      range.end = std::max(range.end, next->second);
    }
    ends_by_start_[range.start] = range.end;
  }

 private:
  std::map<Address, Address> ends_by_start_;
};

}  // namespace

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

std::vector<bool> JitTable::obsolete_at(std::uint64_t time_ns) const {
  std::vector<std::uint32_t> oldest_first(functions_.size());
  std::iota(oldest_first.begin(), oldest_first.end(), 0U);
  std::ranges::stable_sort(oldest_first, {}, [&](std::uint32_t index) { return functions_[index].from_ns; });

  std::vector<bool> obsolete(functions_.size());
  CoveredRanges newer;
  for (const std::uint32_t index : std::views::reverse(oldest_first)) {
    const JitFunction& function = functions_[index];
    obsolete[index] = function.until_ns <= time_ns || newer.covers(function.range);
    if (function.from_ns <= time_ns && function.until_ns == UINT64_MAX) newer.add(function.range);
  }
  return obsolete;
}

void JitTable::remove(const std::vector<bool>& marked) {
  JitTable kept;
  for (std::size_t index = 0; index < functions_.size(); ++index) {
    if (!marked[index]) kept.add(std::move(functions_[index]));
  }
  *this = std::move(kept);
}

}  // namespace regprof
