#include "runtimes/jit/jit_table.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <optional>
#include <ranges>
#include <utility>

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
  const auto index = static_cast<std::uint32_t>(functions_.size());
  functions_.push_back(std::move(function));
  for (std::uint64_t cell = range.start.value >> shift; cell <= (range.end.value - 1) >> shift; ++cell)
    add_to_cell(index, {shift, cell});
}

void JitTable::insert(std::uint32_t index, History& history) const {
  const auto from_ns = [this](std::uint32_t each) { return functions_[each].from_ns; };
  history.insert(std::ranges::upper_bound(history, from_ns(index), {}, from_ns), index);
}

void JitTable::add_to_cell(std::uint32_t index, Block cell) {
  // Only reused addresses put this many functions into one cell.
  constexpr std::size_t kCrowd = 256;
  const auto [entry, is_new] = cells_.try_emplace(cell);
  History& history = entry->second;
  if (!is_new && history.empty()) return add_to_blocks(index, cell);
  insert(index, history);
  if (history.size() < kCrowd) return;
  for (const std::uint32_t each : std::exchange(history, {})) add_to_blocks(each, cell);
}

void JitTable::add_to_blocks(std::uint32_t index, Block cell) {
  const auto [grid, number] = cell;
  const Range<Address> range = functions_[index].range;
  const std::uint64_t first = std::max(range.start.value, number << grid);
  const std::uint64_t last = std::min(range.end.value - 1, (number << grid) + ((std::uint64_t{1} << grid) - 1));
  for (std::uint64_t start = first, left = last - first + 1; left != 0;) {
    const int shift = std::min(std::countr_zero(start), 63 - std::countl_zero(left));
    insert(index, blocks_[{grid, {shift, start >> shift}}]);
    start += std::uint64_t{1} << shift;
    left -= std::uint64_t{1} << shift;
  }
}

void JitTable::retire_all(std::uint64_t time_ns) {
  for (JitFunction& function : functions_) function.until_ns = std::min(function.until_ns, time_ns);
}

template <class Visit>
void JitTable::for_each_history(Address address, Visit visit) const {
  for (std::uint64_t grids = grids_; grids != 0; grids &= grids - 1) {
    const int grid = std::countr_zero(grids);
    const auto cell = cells_.find({grid, address.value >> grid});
    if (cell == cells_.end()) continue;
    visit(cell->second);
    for (int shift = 0; cell->second.empty() && shift <= grid; ++shift) {
      if (const auto block = blocks_.find({grid, {shift, address.value >> shift}}); block != blocks_.end())
        visit(block->second);
    }
  }
}

const JitFunction* JitTable::find(Address address, std::uint64_t time_ns) const {
  using Age = std::pair<std::uint64_t, std::uint32_t>;
  const auto age_of = [this](std::uint32_t index) { return Age{functions_[index].from_ns, index}; };
  const auto fits = [&](std::uint32_t index) {
    return functions_[index].range.contains(address) && time_ns < functions_[index].until_ns;
  };
  std::optional<Age> newest_before;
  std::optional<Age> oldest_after;
  for_each_history(address, [&](const History& history) {
    const auto later = std::ranges::upper_bound(history, Age{time_ns, UINT32_MAX}, {}, age_of);
    if (const auto before = std::find_if(std::reverse_iterator(later), history.rend(), fits);
        before != history.rend()) {
      newest_before = std::max(newest_before.value_or(Age{}), age_of(*before));
    } else if (const auto after = std::find_if(later, history.end(), fits); after != history.end()) {
      oldest_after = std::min(oldest_after.value_or(age_of(*after)), age_of(*after));
    }
  });
  const std::optional<Age> best = newest_before ? newest_before : oldest_after;
  return best ? &functions_[best->second] : nullptr;
}

std::vector<std::uint32_t> JitTable::history_of(Address address) const {
  std::vector<std::uint32_t> indices;
  for_each_history(address, [&](const History& history) {
    std::ranges::copy_if(history, std::back_inserter(indices),
                         [&](std::uint32_t index) { return functions_[index].range.contains(address); });
  });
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
