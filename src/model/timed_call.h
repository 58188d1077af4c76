#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace regprof {

/// What became of a call. Recordings store these numbers.
enum class CallEnd : std::uint8_t {
  returned,
  /// An exception, a longjmp or a panic passed it, or its thread ended or called exec.
  never_returned,
  /// The recording ended first.
  still_running,
  /// It may have returned: records were lost meanwhile, or it left by a tail call that could not be followed.
  not_seen,
};

inline constexpr auto kCallEndNames =
    std::to_array<std::string_view>({"returned", "never-returned", "still-running", "not-seen"});

[[nodiscard]] constexpr std::string_view name(CallEnd end) { return kCallEndNames.at(static_cast<std::size_t>(end)); }

/// How a call's return value is to be read. Recordings store these numbers.
enum class ResultType : std::uint8_t {
  /// No debug info gives its type, so it is the whole register.
  whole_register,
  /// These two are extended to 64 bits.
  unsigned_integer,
  signed_integer,
  /// The function returns nothing, or something that is not in that register.
  none,
};

/// What `record --returns` adds to a call's sample. That has the registers and the stack of the entry, and its
/// timestamp is when the call was known to be over.
struct TimedCall {
  std::uint64_t start_ns = 0;
  /// When it returned. Otherwise when its thread was first seen outside it, or when watching it ended.
  std::uint64_t end_ns = 0;
  /// Means nothing unless `has_result()`.
  std::uint64_t result = 0;
  CallEnd end = CallEnd::not_seen;
  ResultType result_type = ResultType::none;

  [[nodiscard]] bool has_result() const { return end == CallEnd::returned && result_type != ResultType::none; }
  [[nodiscard]] std::optional<std::uint64_t> duration_ns() const {
    return end == CallEnd::returned ? std::optional(end_ns - start_ns) : std::nullopt;
  }

  bool operator==(const TimedCall&) const = default;
};

}  // namespace regprof
