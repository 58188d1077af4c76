#include "model/measure.h"

#include <fmt/format.h>

#include "base/text/quantity.h"

namespace regprof {

bool names_cycles(std::string_view event) {
  return event.find("cycles") != std::string_view::npos && event.find("stalled") == std::string_view::npos;
}

bool Measure::counts_cycles() const { return unit == Unit::events && names_cycles(unit_name); }

std::string Measure::format_short(std::uint64_t weight) const {
  if (unit == Unit::nanoseconds) return format_duration(weight);
  if (unit == Unit::bytes) return format_size(weight);
  if (weight < 10'000'000) return format_count(weight);
  double value = static_cast<double>(weight) / 1e6;
  std::string_view prefixes = "MGTPE";
  while (value >= 999.5) {
    value /= 1000;
    prefixes.remove_prefix(1);
  }
  return fmt::format("{:.3g} {}", value, prefixes.front());
}

std::string Measure::format(std::uint64_t weight) const {
  const bool is_in_number = unit == Unit::nanoseconds || unit == Unit::bytes;
  return is_in_number ? format_short(weight) : format_short(weight) + " " + unit_name;
}

}  // namespace regprof
