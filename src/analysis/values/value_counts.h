#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace regprof {

struct Sample;

/// Wide enough for a signed or an unsigned 64-bit value, and for a sum of them.
__extension__ using WideInteger = __int128;

/// By nearest rank, so each is a value that was seen. All are zero without samples.
struct Quantiles {
  WideInteger minimum = 0;
  WideInteger median = 0;
  WideInteger p90 = 0;
  WideInteger p99 = 0;
  WideInteger p999 = 0;
  WideInteger maximum = 0;
};

struct CallerCount {
  std::string name;
  std::uint64_t count = 0;
  /// The sum of the values that this caller passed.
  WideInteger sum = 0;
  /// Only in a summary's own list of callers.
  Quantiles quantiles{};
  /// What ranks it: its count, or else its nanoseconds if the values are weighed by time. So for each weight below.
  std::uint64_t weight = 0;
};

struct ValueCount {
  std::uint64_t value = 0;
  std::uint64_t count = 0;
  /// The most common first.
  std::vector<CallerCount> callers;
  std::uint64_t weight = 0;
};

/// Where a histogram's buckets begin: at zero, and at these and their negatives.
enum class BucketScale : std::uint8_t {
  powers_of_two,
  one_two_five,  ///< 1, 2, 5, 10, 20 and so on, which suits times.
};

enum class ValueWeight : std::uint8_t { samples, time };

/// The values from `low` to `high`, inclusive.
struct ValueBucket {
  WideInteger low = 0;
  WideInteger high = 0;
  std::uint64_t count = 0;
  /// The most common first.
  std::vector<CallerCount> callers{};
  std::uint64_t weight = 0;
};

struct ValueSummary : Quantiles {
  std::uint64_t samples = 0;
  std::uint64_t weight = 0;
  std::uint64_t distinct = 0;
  /// The most common first, and the lower of two that are equally common.
  std::vector<ValueCount> values;
  /// The most common first.
  std::vector<CallerCount> callers;
  /// Ascending, from the first bucket that holds a value to the last.
  std::vector<ValueBucket> histogram;
  WideInteger sum = 0;
};

/// Counts every distinct value exactly, by caller.
class ValueCounts {
 public:
  explicit ValueCounts(bool is_signed = false);
  ValueCounts(ValueCounts&&) noexcept;
  ValueCounts& operator=(ValueCounts&&) noexcept;
  ~ValueCounts();

  /// It holds for the values that were added before too.
  void read_as_signed();
  [[nodiscard]] bool is_signed() const;

  /// An empty `caller` counts the value alone.
  void add(std::uint64_t value, std::string_view caller = {}, std::uint64_t time_ns = 0);

  /// Lists the `most` commonest values. Everything else in the summary covers all of them.
  [[nodiscard]] ValueSummary summarize(std::size_t most = SIZE_MAX, BucketScale scale = BucketScale::powers_of_two,
                                       ValueWeight by = ValueWeight::samples) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The source function that called the one which holds the sample's leaf, or "[unknown]" where the stack ends.
[[nodiscard]] std::string_view immediate_caller(const Sample& sample);

[[nodiscard]] std::string decimal_text(WideInteger value);

}  // namespace regprof
