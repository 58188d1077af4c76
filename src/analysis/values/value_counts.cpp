#include "analysis/values/value_counts.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "model/sample.h"

namespace regprof {
namespace {

struct CountedPair {
  WideInteger value;
  std::uint32_t caller;
  std::uint64_t count;
  std::uint64_t weight;
};

/// One distinct value: its run of (value, caller) pairs in the sorted list.
struct ValueRun {
  std::span<const CountedPair> pairs;
  std::uint64_t count = 0;
  std::uint64_t weight = 0;

  [[nodiscard]] WideInteger value() const { return pairs.front().value; }
};

std::vector<ValueRun> runs_of_equal_values(std::span<const CountedPair> sorted) {
  std::vector<ValueRun> runs;
  for (const CountedPair& pair : sorted) {
    if (runs.empty() || runs.back().value() != pair.value) runs.push_back({{&pair, 0}});
    ValueRun& run = runs.back();
    run.pairs = {run.pairs.data(), run.pairs.size() + 1};
    run.count += pair.count;
    run.weight += pair.weight;
  }
  return runs;
}

void rank_callers(std::vector<CallerCount>& callers) {
  std::erase_if(callers, [](const CallerCount& caller) { return caller.name.empty(); });
  std::ranges::sort(callers, [](const CallerCount& a, const CallerCount& b) {
    return a.weight != b.weight ? a.weight > b.weight : a.name < b.name;
  });
}

/// Is given each value of a distribution in ascending order, with how many of its `total` there are up to that one.
void advance_quantiles(Quantiles& quantiles, WideInteger value, WideInteger count, WideInteger seen,
                       WideInteger total) {
  const auto reach = [&](WideInteger& quantile, unsigned per_mille) {
    if (1000 * (seen - count) < total * per_mille) quantile = value;
  };
  if (seen == count) quantiles.minimum = value;
  reach(quantiles.median, 500);
  reach(quantiles.p90, 900);
  reach(quantiles.p99, 990);
  reach(quantiles.p999, 999);
  quantiles.maximum = value;
}

ValueBucket bucket_around(WideInteger value, BucketScale scale) {
  if (value == 0) return {};
  if (value < 0) {
    const ValueBucket mirrored = bucket_around(-value, scale);
    return {-mirrored.high, -mirrored.low};
  }
  WideInteger low = 1;
  for (unsigned step = 0;; ++step) {
    const WideInteger next = scale == BucketScale::one_two_five && step % 3 == 1 ? low / 2 * 5 : low * 2;
    if (value < next) return {low, next - 1};
    low = next;
  }
}

std::vector<ValueBucket> histogram_of(std::span<const CountedPair> sorted, std::span<const CallerCount> callers,
                                      BucketScale scale) {
  std::vector<ValueBucket> buckets;
  for (WideInteger low = sorted.front().value; !sorted.empty(); low = buckets.back().high + 1) {
    ValueBucket& bucket = buckets.emplace_back(bucket_around(low, scale));
    absl::flat_hash_map<std::uint32_t, CallerCount> by_caller;
    for (; !sorted.empty() && sorted.front().value <= bucket.high; sorted = sorted.subspan(1)) {
      const CountedPair& pair = sorted.front();
      CallerCount& caller = by_caller.try_emplace(pair.caller, CallerCount{callers[pair.caller].name}).first->second;
      bucket.count += pair.count;
      bucket.weight += pair.weight;
      caller.count += pair.count;
      caller.weight += pair.weight;
    }
    for (auto& [number, caller] : by_caller) bucket.callers.push_back(std::move(caller));
    rank_callers(bucket.callers);
  }
  return buckets;
}

}  // namespace

struct ValueCounts::State {
  struct Tally {
    std::uint64_t count = 0;
    std::uint64_t time_ns = 0;
  };

  bool is_signed = false;
  absl::flat_hash_map<std::string, std::uint32_t> caller_ids;
  std::vector<CallerCount> callers;
  absl::flat_hash_map<std::pair<std::uint64_t, std::uint32_t>, Tally> counts;

  [[nodiscard]] WideInteger widen(std::uint64_t value) const {
    return is_signed ? WideInteger{static_cast<std::int64_t>(value)} : WideInteger{value};
  }
};

ValueCounts::ValueCounts(bool is_signed) : state_(std::make_unique<State>()) { state_->is_signed = is_signed; }
ValueCounts::ValueCounts(ValueCounts&&) noexcept = default;
ValueCounts& ValueCounts::operator=(ValueCounts&&) noexcept = default;
ValueCounts::~ValueCounts() = default;

void ValueCounts::read_as_signed() { state_->is_signed = true; }
bool ValueCounts::is_signed() const { return state_->is_signed; }

void ValueCounts::add(std::uint64_t value, std::string_view caller, std::uint64_t time_ns) {
  const auto [entry, is_new] = state_->caller_ids.try_emplace(absl::string_view(caller.data(), caller.size()),
                                                              static_cast<std::uint32_t>(state_->callers.size()));
  if (is_new) state_->callers.push_back({std::string(caller)});
  CallerCount& total = state_->callers[entry->second];
  ++total.count;
  total.sum += state_->widen(value);
  State::Tally& tally = state_->counts[{value, entry->second}];
  ++tally.count;
  tally.time_ns += time_ns;
}

ValueSummary ValueCounts::summarize(std::size_t most, BucketScale scale, ValueWeight by) const {
  if (state_->counts.empty()) return {};
  std::vector<CountedPair> pairs;
  pairs.reserve(state_->counts.size());
  for (const auto& [key, tally] : state_->counts) {
    pairs.push_back(
        {state_->widen(key.first), key.second, tally.count, by == ValueWeight::time ? tally.time_ns : tally.count});
  }
  std::ranges::sort(pairs, {}, &CountedPair::value);
  std::vector<ValueRun> runs = runs_of_equal_values(pairs);

  ValueSummary summary;
  summary.distinct = runs.size();
  summary.callers = state_->callers;
  summary.histogram = histogram_of(pairs, summary.callers, scale);
  for (const CallerCount& caller : summary.callers) {
    summary.samples += caller.count;
    summary.sum += caller.sum;
  }
  std::uint64_t seen = 0;
  std::vector<std::uint64_t> seen_by_caller(summary.callers.size());
  for (const auto& [value, number, count, weight] : pairs) {
    CallerCount& caller = summary.callers[number];
    caller.weight += weight;
    summary.weight += weight;
    advance_quantiles(summary, value, count, seen += count, summary.samples);
    advance_quantiles(caller.quantiles, value, count, seen_by_caller[number] += count, caller.count);
  }
  rank_callers(summary.callers);

  std::ranges::sort(runs, [](const ValueRun& a, const ValueRun& b) {
    return a.weight != b.weight ? a.weight > b.weight : a.value() < b.value();
  });
  runs.resize(std::min(most, runs.size()));
  for (const ValueRun& run : runs) {
    ValueCount listed{.value = static_cast<std::uint64_t>(run.value()), .count = run.count, .weight = run.weight};
    for (const CountedPair& pair : run.pairs) {
      listed.callers.push_back(
          {state_->callers[pair.caller].name, pair.count, pair.value * pair.count, {}, pair.weight});
    }
    rank_callers(listed.callers);
    summary.values.push_back(std::move(listed));
  }
  return summary;
}

std::string_view immediate_caller(const Sample& sample) {
  if (sample.locations.size() < 2) return "[unknown]";
  const Location& call_site = *sample.locations[1];
  const std::string_view innermost = call_site.chain.front().function;
  return innermost.empty() ? call_site.label : innermost;
}

std::string decimal_text(WideInteger value) { return fmt::format("{}", value); }

}  // namespace regprof
