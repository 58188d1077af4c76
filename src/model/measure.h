#pragma once

// What weights mean, as data. Reports, filters, diffs and exports ask a measure about itself and never name a kind of
// profile, so a new kind needs only a row in `kEventRoles`, and perhaps one in `kUnits`.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace regprof {

/// What a weight counts.
enum class Unit : std::uint8_t {
  nanoseconds,
  events,   ///< Occurrences of the event, such as cycles or page faults.
  calls,    ///< Entries to a function.
  samples,  ///< The recording has no periods.
  custom,   ///< The value of the `--weight` expression.
  bytes,
};

struct UnitInfo {
  /// Empty where the event or the expression gives the name.
  std::string_view name;
  /// For a column of weights.
  std::string_view title;
};

inline constexpr auto kUnits = std::to_array<UnitInfo>({{"nanoseconds", "Time"},
                                                        {"", "Events"},
                                                        {"calls", "Calls"},
                                                        {"samples", "Samples"},
                                                        {"", "Weight"},
                                                        {"bytes", "Bytes"}});

[[nodiscard]] constexpr const UnitInfo& unit_info(Unit unit) { return kUnits.at(static_cast<std::size_t>(unit)); }

/// Whether an event of this name counts the cycles in which the CPU ran.
[[nodiscard]] bool names_cycles(std::string_view event);

/// How a measure's samples came about.
struct MeasureTraits {
  /// A timer or a counter's overflow picked them, so they say little while they are few.
  bool is_statistical = false;
  /// The weight is the nanoseconds of a span that ends at the sample's timestamp.
  bool is_duration = false;
  /// The thread was not running.
  bool is_waiting = false;
  /// They were taken at a function's entry, where its arguments are known. The weight is the calls that one stands for.
  bool is_at_entry = false;

  bool operator==(const MeasureTraits&) const = default;
};

/// Weights are added only within one measure. Several events can have the same one: those of merged recordings, and
/// those that differ only in their core's PMU.
struct Measure {
  /// Usually the event's name.
  std::string name;
  Unit unit = Unit::samples;
  /// "nanoseconds", "calls", "samples", what the event counts, such as "cycles", or the `--weight` expression.
  std::string unit_name = "samples";
  MeasureTraits traits;

  [[nodiscard]] bool counts_cycles() const;
  /// Whether it is time or cycles.
  [[nodiscard]] bool follows_time() const { return unit == Unit::nanoseconds || counts_cycles(); }
  /// "1.25 s", "3,000 calls", "1.2 G cycles"
  [[nodiscard]] std::string format(std::uint64_t weight) const;
  /// The same without the unit's name, for a column: "1.25 s", "3,000", "1.2 G".
  [[nodiscard]] std::string format_short(std::uint64_t weight) const;

  bool operator==(const Measure&) const = default;
};

}  // namespace regprof
