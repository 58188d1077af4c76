#pragma once

// Numbers with units, as people type and read them. The parsers throw UsageError.

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace regprof {

/// "999", "10k", "1.5M", "0x10" or "1_000".
[[nodiscard]] std::uint64_t parse_count(std::string_view text);
/// "512", "64K", "8MiB": powers of 1,024.
[[nodiscard]] std::uint64_t parse_size(std::string_view text);
/// "10s", "1.5m", "250ms", "2h" or "1m30s". A bare number counts `bare_unit`s.
[[nodiscard]] std::chrono::nanoseconds parse_duration(std::string_view text,
                                                      std::chrono::nanoseconds bare_unit = std::chrono::seconds(1));

/// "1,234,567"
[[nodiscard]] std::string format_count(std::uint64_t count);
/// "1 sample", "2,000 samples"
[[nodiscard]] std::string format_count(std::uint64_t count, std::string_view noun);
/// "1.2 MiB"
[[nodiscard]] std::string format_size(std::uint64_t bytes);
/// "1.25 s", "830 ms"
[[nodiscard]] std::string format_duration(std::uint64_t nanoseconds);
/// "99.5%". Nothing less than the whole is rounded up to 100.0%.
[[nodiscard]] std::string format_share(std::uint64_t part, std::uint64_t whole);

/// CLOCK_MONOTONIC, which is the clock of every event that regprof records.
[[nodiscard]] std::uint64_t monotonic_ns();

}  // namespace regprof
