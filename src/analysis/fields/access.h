#pragma once

#include <array>
#include <string_view>

#include "analysis/fields/types/field_path.h"

namespace regprof::fields {

/// What a sample's time is charged to.
enum class Charge : std::uint8_t {
  field,
  stack,
  constant,
  no_access,
  kernel,
  // The others are the reasons for which it is not known.
  uncertain_instruction,
  untyped_address,
  no_debug_info,
  no_code,
  imprecise_event,
};

struct ChargeInfo {
  /// Of its row in a report. Empty where the field gives it.
  std::string_view row;
  /// These are for a reason: its name in JSON, and how a sentence about its samples ends.
  std::string_view reason{};
  std::string_view explanation{};
};

inline constexpr std::string_view kUnknownField = "[unknown]";

inline constexpr auto kCharges = std::to_array<ChargeInfo>({
    {""},
    {"[stack]"},
    {"[constant]"},
    {"[no memory access]"},
    {"[kernel]"},
    {kUnknownField, "uncertain-instruction",
     "where it is not certain what ran last, as at a branch target or after a call"},
    {kUnknownField, "untyped-address", "at an access whose address has no known type"},
    {kUnknownField, "no-debug-info", "in code without DWARF for its variables, which -g gives it"},
    {kUnknownField, "no-code", "in code whose file is not at hand, or that is not x86-64 or arm64"},
    {kUnknownField, "imprecise-event", "of a wait, or of another event that does not tell which access caused it"},
});

[[nodiscard]] constexpr const ChargeInfo& charge_info(Charge charge) {
  return kCharges.at(static_cast<std::size_t>(charge));
}

/// What an instruction loads or stores. It refers to its ModuleFields.
struct Access {
  Charge charge = Charge::no_access;
  /// The field. With Charge::stack, the variable if that is known.
  std::string_view name;
  /// The records that the field lies in, the outermost first.
  std::vector<Enclosure> enclosures;

  /// What a report calls it.
  [[nodiscard]] std::string_view row() const { return charge == Charge::field ? name : charge_info(charge).row; }
};

}  // namespace regprof::fields
