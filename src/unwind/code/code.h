#pragma once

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
      bytes_.at(i) = byte[0] == '?' ? kAny : static_cast<std::int16_t>(16 * digit(byte[0]) + digit(byte[1]));
    }
  }

  [[nodiscard]] constexpr std::size_t size() const { return size_; }

  [[nodiscard]] bool matches(Bytes image, std::uint64_t offset) const {
    if (offset > image.size() || size_ > image.size() - offset) return false;
    for (std::size_t i = 0; i < size_; ++i) {
      if (bytes_[i] != kAny && bytes_[i] != std::to_integer<std::int16_t>(image[offset + i])) return false;
    }
    return true;
  }

 private:
  static constexpr std::int16_t kAny = -1;

  std::array<std::int16_t, 12> bytes_{};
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
