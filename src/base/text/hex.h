#pragma once

#include <charconv>
#include <string>
#include <string_view>

namespace regprof {

/// The bytes that pairs of hex digits stand for. Empty for any other text. Abseil has no function for this that is both
/// in its older releases and not deprecated in its newer ones.
[[nodiscard]] inline std::string bytes_from_hex(std::string_view hex) {
  if (hex.size() % 2 != 0) return {};
  std::string bytes;
  for (; !hex.empty(); hex.remove_prefix(2)) {
    unsigned char byte = 0;
    const char* const digits = &hex.front();
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return {};
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace regprof
