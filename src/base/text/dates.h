#pragma once

// Dates as people type and read them. In code a date is nanoseconds since 1970 in UTC.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace regprof {

/// CLOCK_REALTIME.
[[nodiscard]] std::uint64_t date_now_ns();

/// "2026-12-29 03:00", "03:00", "yesterday 14:30", "@1798513200", or a span before `now_ns` such as "1h" or "2 days
/// ago". It is local time unless it ends in a zone such as "Z", "UTC" or "+01:00". Throws UsageError.
[[nodiscard]] std::uint64_t parse_date(std::string_view text, std::uint64_t now_ns);

/// "90m", "1h30m", "7 days" or "2w". Unlike `parse_duration` it needs a unit. Throws UsageError.
[[nodiscard]] std::chrono::nanoseconds parse_span(std::string_view text);

/// "2026-12-29 03:00:05", in local time.
[[nodiscard]] std::string format_date(std::uint64_t date_ns);
/// "2026-12-29 03:00:05 to 03:15:00 CET". The second day is given if it is another.
[[nodiscard]] std::string format_date_range(std::uint64_t first_ns, std::uint64_t last_ns);

/// "BASE.20261229T030005.123Z", the name of a rotated file. Such names sort in time order.
[[nodiscard]] std::string stamped_path(std::string_view base_path, std::uint64_t date_ns);
/// The date at the end of such a name.
[[nodiscard]] std::optional<std::uint64_t> date_of_stamped_path(std::string_view path);

}  // namespace regprof
