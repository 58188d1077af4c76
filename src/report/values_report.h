#pragma once

#include <array>
#include <string>
#include <unordered_map>

#include "analysis/values/value_profile.h"
#include "base/os/sink.h"
#include "terminal/text_page.h"

namespace regprof {

enum class ValueStyle : std::uint8_t { automatic, signed_decimal, unsigned_decimal, hex, symbol, time };
inline constexpr std::array<std::string_view, 6> kValueStyleNames{"auto", "signed", "unsigned",
                                                                  "hex",  "symbol", "time"};

struct ValuesReport {
  const ValueProfile& profile;
  ValueStyle style = ValueStyle::automatic;
  /// For the symbol style.
  std::unordered_map<std::uint64_t, std::string> symbols;
  std::uint64_t lost = 0;
};

/// Lists at most `limit` values, and as many callers.
void write_values_text(const ValuesReport& report, std::size_t limit, TextPage& page);
/// Lists every value.
void write_values_json(const ValuesReport& report, Sink& out);

}  // namespace regprof
