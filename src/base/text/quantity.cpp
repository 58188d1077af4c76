#include "base/text/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "base/text/text.h"
#include "regprof/error.h"

namespace regprof {
namespace {

struct UnitSuffix {
  std::string_view spelling;
  double factor;
};

constexpr std::array<UnitSuffix, 6> kCountSuffixes{
    {{"", 1}, {"k", 1e3}, {"m", 1e6}, {"g", 1e9}, {"hz", 1}, {"khz", 1e3}}};
constexpr std::array<UnitSuffix, 11> kSizeSuffixes{{{"", 1},
                                                    {"b", 1},
                                                    {"k", 0x1p10},
                                                    {"kb", 0x1p10},
                                                    {"kib", 0x1p10},
                                                    {"m", 0x1p20},
                                                    {"mb", 0x1p20},
                                                    {"mib", 0x1p20},
                                                    {"g", 0x1p30},
                                                    {"gb", 0x1p30},
                                                    {"gib", 0x1p30}}};
constexpr std::array<UnitSuffix, 10> kTimeSuffixes{{{"ns", 1},
                                                    {"us", 1e3},
                                                    {"µs", 1e3},
                                                    {"ms", 1e6},
                                                    {"s", 1e9},
                                                    {"sec", 1e9},
                                                    {"m", 60e9},
                                                    {"min", 60e9},
                                                    {"h", 3600e9},
                                                    {"d", 86400e9}}};

/// Removes one number and its suffix from the front of `text`.
std::optional<double> take_scaled(std::string_view& text, std::span<const UnitSuffix> suffixes) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc{} || !std::isfinite(number) || std::signbit(number)) return std::nullopt;
  text = {end, text.end()};
  const std::string_view spelling = text.substr(0, text.find_first_of("0123456789."));
  text.remove_prefix(spelling.size());
  const auto suffix = std::ranges::find(suffixes, trim(spelling), &UnitSuffix::spelling);
  if (suffix == suffixes.end()) return std::nullopt;
  return number * suffix->factor;
}

std::optional<std::uint64_t> parse_whole_number(std::string_view typed, std::span<const UnitSuffix> suffixes) {
  std::string clean = lower_case(trim(typed));
  std::erase(clean, '_');
  if (const auto exact = parse_unsigned(clean)) return exact;
  std::string_view rest = clean;
  const auto value = take_scaled(rest, suffixes);
  if (!value || !rest.empty() || *value >= 0x1p63 || std::abs(*value - std::round(*value)) > 1e-6) return std::nullopt;
  return static_cast<std::uint64_t>(std::round(*value));
}

}  // namespace

std::uint64_t parse_count(std::string_view text) {
  if (const auto count = parse_whole_number(text, kCountSuffixes)) return *count;
  throw UsageError(fmt::format("'{}' is not a count", text), "Write a whole number such as 999, 10k or 1.5M.");
}

std::uint64_t parse_size(std::string_view text) {
  if (const auto size = parse_whole_number(text, kSizeSuffixes)) return *size;
  throw UsageError(fmt::format("'{}' is not a size", text), "Write a size such as 512, 64K or 8M.");
}

std::chrono::nanoseconds parse_duration(std::string_view text, std::chrono::nanoseconds bare_unit) {
  const std::string clean = lower_case(trim(text));
  const std::array bare{UnitSuffix{"", static_cast<double>(bare_unit.count())}};
  const bool is_bare = clean.find_first_not_of("0123456789.") == std::string::npos;
  std::string_view rest = clean;
  double total = 0;
  do {
    const auto part = is_bare ? take_scaled(rest, bare) : take_scaled(rest, kTimeSuffixes);
    total += part.value_or(0);
    if (!part || total >= 0x1p63 || (is_bare && !rest.empty())) {
      throw UsageError(fmt::format("'{}' is not a length of time", text), "Write a time such as 10s, 1.5m or 250ms.");
    }
  } while (!rest.empty());
  return std::chrono::nanoseconds(std::llround(total));
}

std::string format_count(std::uint64_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", format_count(count / 1000), count % 1000);
}

std::string format_count(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  auto scaled = static_cast<double>(bytes) / 1024;
  for (const std::string_view unit : {"KiB", "MiB", "GiB"}) {
    if (scaled < 1024) return fmt::format("{:.1f} {}", scaled, unit);
    scaled /= 1024;
  }
  return fmt::format("{:.1f} TiB", scaled);
}

std::string format_duration(std::uint64_t nanoseconds) {
  auto scaled = static_cast<double>(nanoseconds);
  for (const std::string_view unit : {"ns", "µs", "ms"}) {
    if (scaled < 999.5) return fmt::format("{:.3g} {}", scaled, unit);
    scaled /= 1000;
  }
  return fmt::format("{:.2f} s", scaled);
}

std::string format_share(std::uint64_t part, std::uint64_t whole) {
  const double percent = whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
  return fmt::format("{:.1f}%", part < whole ? std::min(percent, 99.9) : percent);
}

std::uint64_t monotonic_ns() {
  return static_cast<std::uint64_t>(
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
}

}  // namespace regprof
