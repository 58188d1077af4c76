#include "base/text/dates.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/text/quantity.h"
#include "base/text/text.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr const char* kFileStampFormat = "%Y%m%dT%H%M%E3SZ";
constexpr std::size_t kFileStampLength = std::string_view("20261229T030005.123Z").size();

/// In Abseil's notation, where a space also matches none.
constexpr std::array kDayFormats{"%E4Y-%m-%d", "%E4Y/%m/%d", "%d %b %E4Y", "%b %d %E4Y", "%b %d, %E4Y"};
constexpr std::array kClockFormats{"", " %H:%M", " %H:%M:%E*S", "%ET%H:%M", "%ET%H:%M:%E*S", " %I:%M %p"};

absl::Time time_of_date(std::uint64_t date_ns) {
  return absl::FromUnixNanos(static_cast<std::int64_t>(std::min<std::uint64_t>(date_ns, INT64_MAX)));
}

std::uint64_t date_of_time(absl::Time time) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(absl::ToUnixNanos(time), 0));
}

// Local time is the C library's, since Abseil takes a TZ such as "JST-9" for UTC.
std::tm local_fields(std::uint64_t date_ns) {
  const std::time_t seconds = absl::ToTimeT(time_of_date(date_ns));
  std::tm fields{};
  tzset();
  localtime_r(&seconds, &fields);
  return fields;
}

std::string format_local(const char* format, std::uint64_t date_ns) {
  const std::tm fields = local_fields(date_ns);
  std::array<char, 64> text{};
  // NOLINTNEXTLINE(clang-diagnostic-format-nonliteral)
  return {text.data(), std::strftime(text.data(), text.size(), format, &fields)};
}

/// The moment at which a local clock shows what a clock in UTC shows at `reading`.
absl::Time as_local_time(absl::Time reading) {
  std::tm fields = absl::ToTM(reading, absl::UTCTimeZone());
  fields.tm_isdst = -1;
  return absl::FromTimeT(std::mktime(&fields)) + (reading - absl::FromTimeT(absl::ToTimeT(reading)));
}

std::optional<absl::Time> parse_in_utc(const std::string& format, const std::string& text) {
  absl::Time time;
  const bool is_date = absl::ParseTime(format, text, &time, nullptr);
  return is_date && time != absl::InfiniteFuture() && time != absl::InfinitePast() ? std::optional(time) : std::nullopt;
}

std::optional<absl::Time> parse_day_and_clock(std::string text) {
  if (absl::EndsWithIgnoreCase(text, "utc") || absl::EndsWithIgnoreCase(text, "gmt"))
    text.replace(text.size() - 3, 3, "Z");
  for (const char* day : kDayFormats) {
    for (const char* clock : kClockFormats) {
      if (const auto reading = parse_in_utc(absl::StrCat(day, clock), text)) return as_local_time(*reading);
      if (const auto time = parse_in_utc(absl::StrCat(day, clock, " %Ez"), text)) return time;
    }
  }
  return std::nullopt;
}

/// Writes out the day of "03:00" or "yesterday 03:00", and the year of a log's "Dec 29 03:00:05".
std::string with_whole_day(const std::string& text, std::uint64_t now_ns) {
  const absl::CivilDay today(
      absl::ToCivilDay(time_of_date(now_ns) + absl::Seconds(local_fields(now_ns).tm_gmtoff), absl::UTCTimeZone()));
  std::string_view rest = text;
  const std::string first_word = lower_case(take_word(rest));
  if (first_word == "today") return fmt::format("{} {}", absl::FormatCivilTime(today), rest);
  if (first_word == "yesterday") return fmt::format("{} {}", absl::FormatCivilTime(today - 1), rest);
  if (first_word.find(':') <= 2) return fmt::format("{} {}", absl::FormatCivilTime(today), text);

  const std::string month_and_day = fmt::format("{} {}", first_word, take_word(rest));
  const auto in_leap_year = parse_in_utc("%Y %b %d", "2000 " + month_and_day);
  if (!in_leap_year || (!rest.empty() && rest.find(':') > 2)) return text;
  const absl::CivilDay day = absl::ToCivilDay(*in_leap_year, absl::UTCTimeZone());
  const bool is_still_to_come = absl::CivilDay(today.year(), day.month(), day.day()) > today;
  return fmt::format("{} {} {}", month_and_day, today.year() - (is_still_to_come ? 1 : 0), rest);
}

std::optional<std::chrono::nanoseconds> span_in(std::string_view text) {
  std::string span = absl::StrReplaceAll(lower_case(trim(text)), {{"seconds", "s"},
                                                                  {"second", "s"},
                                                                  {"secs", "s"},
                                                                  {"minutes", "m"},
                                                                  {"minute", "m"},
                                                                  {"mins", "m"},
                                                                  {"hours", "h"},
                                                                  {"hour", "h"},
                                                                  {"hrs", "h"},
                                                                  {"hr", "h"},
                                                                  {"days", "d"},
                                                                  {"day", "d"},
                                                                  {"weeks", "w"},
                                                                  {"week", "w"}});
  if (span.find_first_not_of("0123456789.") == std::string::npos) return std::nullopt;
  try {
    const std::size_t weeks_end = span.find('w');
    if (weeks_end == std::string::npos) return parse_duration(span);
    const std::string_view rest = trim(std::string_view(span).substr(weeks_end + 1));
    const std::string days = span.substr(0, weeks_end) + "d";
    // As one sum, which parse_duration checks for overflow.
    return parse_duration(fmt::format("{0}{0}{0}{0}{0}{0}{0}{1}", days, rest));
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

}  // namespace

std::uint64_t date_now_ns() { return date_of_time(absl::FromChrono(std::chrono::system_clock::now())); }

std::chrono::nanoseconds parse_span(std::string_view text) {
  if (const auto span = span_in(text)) return *span;
  throw UsageError(fmt::format("'{}' is not a span of time", text), "Write it with a unit, such as 90m, 12h or 7d.");
}

std::uint64_t parse_date(std::string_view text, std::uint64_t now_ns) {
  const std::string typed(trim(text));
  const std::string lower = lower_case(typed);
  if (lower == "now") return now_ns;
  if (const auto span = span_in(std::string(absl::StripSuffix(absl::StripPrefix(lower, "-"), "ago"))))
    return now_ns - std::min(now_ns, static_cast<std::uint64_t>(span->count()));
  if (const auto stamp = date_of_stamped_path("." + typed)) return *stamp;
  if (const auto time = parse_in_utc("@%s", typed)) return date_of_time(*time);
  if (const auto time = parse_day_and_clock(std::string(trim(with_whole_day(typed, now_ns)))))
    return date_of_time(*time);
  throw UsageError(fmt::format("'{}' is not a date or a span of time", text),
                   "Write a date such as '2026-12-29 03:00', 03:00 or yesterday, or a span such as 1h or 2d.");
}

std::string format_date(std::uint64_t date_ns) { return format_local("%F %T", date_ns); }

std::string format_date_range(std::uint64_t first_ns, std::uint64_t last_ns) {
  const bool is_one_day = format_local("%F", first_ns) == format_local("%F", last_ns);
  return fmt::format("{} to {}", format_date(first_ns), format_local(is_one_day ? "%T %Z" : "%F %T %Z", last_ns));
}

std::string stamped_path(std::string_view base_path, std::uint64_t date_ns) {
  return fmt::format("{}.{}", base_path,
                     absl::FormatTime(kFileStampFormat, time_of_date(date_ns), absl::UTCTimeZone()));
}

std::optional<std::uint64_t> date_of_stamped_path(std::string_view path) {
  if (path.size() <= kFileStampLength || path[path.size() - kFileStampLength - 1] != '.') return std::nullopt;
  const auto time = parse_in_utc("%E4Y%m%dT%H%M%E*SZ", std::string(path.substr(path.size() - kFileStampLength)));
  return time ? std::optional(date_of_time(*time)) : std::nullopt;
}

}  // namespace regprof
