#include "perfdata/records/counter_reads.h"

#include <linux/perf_event.h>

// One counter:  value, [enabled], [running], [id], [lost]
// A group:      count, [enabled], [running], and for each counter: value, [id], [lost]

namespace regprof {
namespace {

std::size_t time_words(std::uint64_t format) {
  return static_cast<std::size_t>(
      std::popcount(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)));
}

std::size_t words_per_counter(std::uint64_t format) {
  return 1 + static_cast<std::size_t>(std::popcount(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
}

}  // namespace

std::size_t CounterReads::word_count(std::uint64_t read_format, std::size_t counters) {
  if ((read_format & PERF_FORMAT_GROUP) == 0) return time_words(read_format) + words_per_counter(read_format);
  return 1 + time_words(read_format) + counters * words_per_counter(read_format);
}

CounterReads::CounterReads(Words words, std::uint64_t read_format) : format_(read_format) {
  if (words.empty()) return;
  const std::uint64_t counters = has(PERF_FORMAT_GROUP) ? words[0] : 1;
  if (counters > words.size() || word_count(format_, counters) != words.size()) return;
  words_ = words;
  size_ = counters;
}

std::size_t CounterReads::position_of_value(std::size_t index) const {
  return has(PERF_FORMAT_GROUP) ? word_count(format_, index) : 0;
}

CounterRead CounterReads::operator[](std::size_t index) const {
  std::size_t at = position_of_value(index);
  CounterRead read{.value = words_[at++]};
  if (!has(PERF_FORMAT_GROUP)) at += time_words(format_);
  if (has(PERF_FORMAT_ID)) read.id = words_[at++];
  if (has(PERF_FORMAT_LOST)) read.lost = words_[at];
  return read;
}

std::optional<std::uint64_t> CounterReads::time_enabled_ns() const {
  if (!fits_format() || !has(PERF_FORMAT_TOTAL_TIME_ENABLED)) return std::nullopt;
  return words_[1];
}

std::optional<std::uint64_t> CounterReads::time_running_ns() const {
  if (!fits_format() || !has(PERF_FORMAT_TOTAL_TIME_RUNNING)) return std::nullopt;
  return words_[time_words(format_)];
}

}  // namespace regprof
