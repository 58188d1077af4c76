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

struct CallerCount {
  std::string name;
  std::uint64_t count = 0;
  /// The sum of the values that this caller passed.
  WideInteger sum = 0;
};

struct ValueCount {
  std::uint64_t value = 0;
  std::uint64_t count = 0;
  /// The most common first.
  std::vector<CallerCount> callers;
};

/// The values from `low` to `high`, inclusive: zero alone, or one power of two up to the next, or the negatives of
/// those.
struct ValueBucket {
  WideInteger low = 0;
  WideInteger high = 0;
  std::uint64_t count = 0;
};

struct ValueSummary {
  std::uint64_t samples = 0;
  std::uint64_t distinct = 0;
  /// The most common first, and the lower of two that are equally common.
  std::vector<ValueCount> values;
  /// The most common first.
  std::vector<CallerCount> callers;
  /// Ascending, from the first bucket that holds a value to the last.
  std::vector<ValueBucket> histogram;
  /// Quantiles are by nearest rank, so each is a value that was seen. All are zero without samples.
  WideInteger minimum = 0;
  WideInteger median = 0;
  WideInteger p99 = 0;
  WideInteger maximum = 0;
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
  void add(std::uint64_t value, std::string_view caller = {});

  /// Lists the `most` commonest values. Everything else in the summary covers all of them.
  [[nodiscard]] ValueSummary summarize(std::size_t most = SIZE_MAX) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The source function that called the one which holds the sample's leaf, or "[unknown]" where the stack ends.
[[nodiscard]] std::string_view immediate_caller(const Sample& sample);

[[nodiscard]] std::string decimal_text(WideInteger value);

}  // namespace regprof
