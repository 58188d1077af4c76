#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/bytes.h"

namespace regprof {

/// How a variable's value becomes a label's text.
struct ValueFormat {
  enum class Kind : std::uint8_t { unsigned_number, signed_number, boolean, float32, float64, address, text };

  Kind kind = Kind::unsigned_number;
  /// An enumeration's names, by value.
  std::map<std::uint64_t, std::string> names{};

  [[nodiscard]] std::string spell(std::uint64_t bits) const;
  bool operator==(const ValueFormat&) const = default;
};

/// As valid UTF-8. One that is longer than READ_TEXT_BYTES is cut there, and ends with an ellipsis.
[[nodiscard]] std::string spell_text(Bytes bytes);

}  // namespace regprof
