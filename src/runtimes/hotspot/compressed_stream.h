#pragma once

#include "base/byte_reader.h"

namespace regprof::hotspot {

/// Reads the numbers of line tables and scope descriptors, which have Pack200's UNSIGNED5 coding: up to five bytes,
/// of which each but the last is 192 or more, and weighs 64 times the one before. JDK 20 added 1 to every byte.
class CompressedStream {
 public:
  CompressedStream(Bytes bytes, unsigned jdk) : in_(bytes), excluded_(jdk >= 20 ? 1 : 0) {}

  [[nodiscard]] bool ok() const { return in_.ok(); }
  std::uint8_t byte() { return in_.u8(); }

  std::uint32_t number() {
    constexpr unsigned kMostBytes = 5;
    constexpr unsigned kLeastHighByte = 192;
    std::uint32_t sum = 0;
    for (unsigned index = 0; index < kMostBytes; ++index) {
      const std::uint32_t value = in_.u8();
      sum += (value - excluded_) << (6 * index);
      if (value < kLeastHighByte) break;
    }
    return sum;
  }

  /// Its sign is its lowest bit. The result wraps, so it can be added to an unsigned number.
  std::uint32_t signed_number() {
    const std::uint32_t value = number();
    return (value >> 1) ^ (0 - (value & 1));
  }

 private:
  ByteReader in_;
  std::uint32_t excluded_;
};

}  // namespace regprof::hotspot
