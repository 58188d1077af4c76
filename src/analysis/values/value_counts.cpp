#include "analysis/values/value_counts.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <span>

#include "model/sample.h"

namespace regprof {
namespace {

struct CountedPair {
  WideInteger value;
  std::uint32_t caller;
  std::uint64_t count;
};

/// One distinct value: its run of (value, caller) pairs in the sorted list.
struct ValueRun {
  std::span<const CountedPair> pairs;
  std::uint64_t count = 0;

  [[nodiscard]] WideInteger value() const { return pairs.front().value; }
};

std::vector<ValueRun> runs_of_equal_values(std::span<const CountedPair> sorted) {
  std::vector<ValueRun> runs;
  for (const CountedPair& pair : sorted) {
    if (runs.empty() || runs.back().value() != pair.value) runs.push_back({{&pair, 0}});
    ValueRun& run = runs.back();
    run.pairs = {run.pairs.data(), run.pairs.size() + 1};
    run.count += pair.count;
  }
  return runs;
}

WideInteger value_at_percentile(std::span<const ValueRun> runs, std::uint64_t samples, unsigned percent) {
  WideInteger seen = 0;
  for (const ValueRun& run : runs) {
    seen += run.count;
    if (100 * seen >= WideInteger{samples} * percent) return run.value();
  }
  return 0;
}

/// Bucket N holds 2^(N-1) up to 2^N - 1, and bucket -N their negatives.
int bucket_index(WideInteger value) {
  const int width = 64 - std::countl_zero(static_cast<std::uint64_t>(value < 0 ? -value : value));
  return value < 0 ? -width : width;
}

ValueBucket empty_bucket(int index) {
  const WideInteger limit = WideInteger{1} << std::abs(index);
  return index < 0 ? ValueBucket{1 - limit, -limit / 2} : ValueBucket{limit / 2, limit - 1};
}

std::vector<ValueBucket> power_of_two_histogram(std::span<const ValueRun> runs) {
  std::vector<ValueBucket> buckets;
  int next = bucket_index(runs.front().value());
  for (const ValueRun& run : runs) {
    while (next <= bucket_index(run.value())) buckets.push_back(empty_bucket(next++));
    buckets.back().count += run.count;
  }
  return buckets;
}

void rank_callers(std::vector<CallerCount>& callers) {
  std::erase_if(callers, [](const CallerCount& caller) { return caller.name.empty(); });
  std::ranges::sort(callers, [](const CallerCount& a, const CallerCount& b) {
    return a.count != b.count ? a.count > b.count : a.name < b.name;
  });
}

}  // namespace

struct ValueCounts::State {
  bool is_signed = false;
  absl::flat_hash_map<std::string, std::uint32_t> caller_ids;
  std::vector<CallerCount> callers;
  absl::flat_hash_map<std::pair<std::uint64_t, std::uint32_t>, std::uint64_t> counts;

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

void ValueCounts::add(std::uint64_t value, std::string_view caller) {
  const auto [entry, is_new] = state_->caller_ids.try_emplace(absl::string_view(caller.data(), caller.size()),
                                                              static_cast<std::uint32_t>(state_->callers.size()));
  if (is_new) state_->callers.push_back({std::string(caller)});
  CallerCount& total = state_->callers[entry->second];
  ++total.count;
  total.sum += state_->widen(value);
  ++state_->counts[{value, entry->second}];
}

ValueSummary ValueCounts::summarize(std::size_t most) const {
  if (state_->counts.empty()) return {};
  std::vector<CountedPair> pairs;
  pairs.reserve(state_->counts.size());
  for (const auto& [key, count] : state_->counts) pairs.push_back({state_->widen(key.first), key.second, count});
  std::ranges::sort(pairs, {}, &CountedPair::value);
  std::vector<ValueRun> runs = runs_of_equal_values(pairs);

  ValueSummary summary{.distinct = runs.size(), .callers = state_->callers, .histogram = power_of_two_histogram(runs)};
  for (const CallerCount& caller : summary.callers) {
    summary.samples += caller.count;
    summary.sum += caller.sum;
  }
  rank_callers(summary.callers);
  summary.minimum = runs.front().value();
  summary.median = value_at_percentile(runs, summary.samples, 50);
  summary.p99 = value_at_percentile(runs, summary.samples, 99);
  summary.maximum = runs.back().value();

  std::ranges::sort(runs, [](const ValueRun& a, const ValueRun& b) {
    return a.count != b.count ? a.count > b.count : a.value() < b.value();
  });
  runs.resize(std::min(most, runs.size()));
  for (const ValueRun& run : runs) {
    ValueCount listed{static_cast<std::uint64_t>(run.value()), run.count};
    for (const CountedPair& pair : run.pairs) {
      listed.callers.push_back({state_->callers[pair.caller].name, pair.count, pair.value * pair.count});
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
