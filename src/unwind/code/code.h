#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "abi/abi.h"
#include "base/bytes.h"

namespace regprof::unwind {

/// An offset in a file of code. On arm32 its low bit is set for Thumb code, as in a return address.
using CodePosition = std::uint64_t;

/// Bytes of machine code in hexadecimal, with "??" for any byte.
class CodePattern {
 public:
  template <std::size_t N>
  consteval CodePattern(const char (&text)[N]) : size_(N / 3) {
    const auto digit = [](char c) { return c <= '9' ? c - '0' : c - 'a' + 10; };
    for (std::size_t i = 0; i < size_; ++i) {
      const char* byte = &text[3 * i];
      if (byte[0] == '?') continue;
      bytes_.at(i) = static_cast<std::uint8_t>(16 * digit(byte[0]) + digit(byte[1]));
      masks_.at(i) = 0xff;
    }
  }

  [[nodiscard]] constexpr std::size_t size() const { return size_; }

  [[nodiscard]] bool matches(Bytes image, std::uint64_t offset) const {
    if (offset > image.size() || size_ > image.size() - offset) return false;
    for (std::size_t i = 0; i < size_; ++i) {
      if ((std::to_integer<std::uint8_t>(image[offset + i]) & masks_[i]) != bytes_[i]) return false;
    }
    return true;
  }

  /// The start of the last match that ends at most `reach` bytes before `end`.
  [[nodiscard]] std::optional<std::uint64_t> find_before(Bytes image, std::uint64_t end, std::uint64_t reach) const {
    if (end < size_ || end > image.size()) return std::nullopt;
    const std::uint64_t last = end - size_;
    const std::uint64_t first = last - std::min(last, reach);
    const std::string_view starts = text_of(image.subspan(first, last - first + 1));
    // There is mostly no candidate at all, which the C library finds out fastest.
    if (masks_[0] != 0 && starts.find(static_cast<char>(bytes_[0])) == std::string_view::npos) return std::nullopt;
    for (std::uint64_t start = last + 1; start-- > first;) {
      if (matches(image, start)) return start;
    }
    return std::nullopt;
  }

 private:
  std::array<std::uint8_t, 12> bytes_{};
  std::array<std::uint8_t, 12> masks_{};
  std::size_t size_;
};

/// A file's bytes, read as one ABI's machine code. A read outside them gives zero, which no test here looks for.
struct Code {
  const AbiInfo* abi;
  Bytes image;

  [[nodiscard]] bool is_x86() const { return !abi->link_register; }
  [[nodiscard]] bool is_thumb(CodePosition position) const { return abi->abi == Abi::arm32 && (position & 1) != 0; }
  [[nodiscard]] std::uint64_t offset_of(CodePosition position) const { return position - (is_thumb(position) ? 1 : 0); }

  [[nodiscard]] std::uint8_t u8(std::uint64_t offset) const { return read<std::uint8_t>(offset); }
  [[nodiscard]] std::uint16_t u16(std::uint64_t offset) const { return read<std::uint16_t>(offset); }
  [[nodiscard]] std::uint32_t u32(std::uint64_t offset) const { return read<std::uint32_t>(offset); }
  [[nodiscard]] bool has(std::uint64_t offset, const CodePattern& pattern) const {
    return pattern.matches(image, offset);
  }

  template <std::integral T>
  [[nodiscard]] T read(std::uint64_t offset) const {
    const bool fits = offset <= image.size() && sizeof(T) <= image.size() - offset;
    return fits ? load<T>(image.data() + offset, std::endian::little) : T{};
  }
};

/// The low `bits` bits of `value` as a signed number, ready to be added to an address.
[[nodiscard]] constexpr std::uint64_t sign_extend(std::uint64_t value, unsigned bits) {
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits));
}

}  // namespace regprof::unwind
