#pragma once

#include <optional>

#include "base/bytes.h"

namespace regprof {

struct CounterRead {
  std::uint64_t value = 0;
  /// One of an event's `ids`.
  std::optional<std::uint64_t> id;
  std::optional<std::uint64_t> lost;
};

/// A view of RawSample::counter_reads, in any `read_format`.
class CounterReads {
 public:
  /// The words that `counters` counters take. Without PERF_FORMAT_GROUP there is always one counter.
  [[nodiscard]] static std::size_t word_count(std::uint64_t read_format, std::size_t counters);

  /// Words that do not fit the format read as no counters.
  CounterReads(Words words, std::uint64_t read_format);

  [[nodiscard]] bool fits_format() const { return !words_.empty(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] CounterRead operator[](std::size_t index) const;
  /// Which of the words is that counter's value.
  [[nodiscard]] std::size_t position_of_value(std::size_t index) const;
  [[nodiscard]] std::optional<std::uint64_t> time_enabled_ns() const;
  [[nodiscard]] std::optional<std::uint64_t> time_running_ns() const;

 private:
  [[nodiscard]] bool has(std::uint64_t bit) const { return (format_ & bit) != 0; }

  Words words_;
  std::uint64_t format_;
  std::size_t size_ = 0;
};

}  // namespace regprof
