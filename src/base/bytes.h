#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace regprof {

using Bytes = std::span<const std::byte>;
using ByteBuffer = std::vector<std::byte>;

[[nodiscard]] inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }
[[nodiscard]] inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Converts between the host's byte order and `order`, in either direction.
template <std::integral T>
[[nodiscard]] constexpr T reorder(T value, std::endian order) {
  if (order == std::endian::native) return value;
  if constexpr (sizeof(T) == 8) return static_cast<T>(__builtin_bswap64(static_cast<std::uint64_t>(value)));
  if constexpr (sizeof(T) == 4) return static_cast<T>(__builtin_bswap32(static_cast<std::uint32_t>(value)));
  if constexpr (sizeof(T) == 2) return static_cast<T>(__builtin_bswap16(static_cast<std::uint16_t>(value)));
  return value;
}

/// Reads an unaligned integer. The caller has checked the bounds.
template <std::integral T>
[[nodiscard]] T load(const std::byte* at, std::endian order = std::endian::native) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return reorder(value, order);
}

/// A view of 64-bit words that may be unaligned or in the other byte order.
class Words {
 public:
  Words() = default;
  Words(Bytes bytes, std::endian order) : bytes_(bytes), order_(order) {}
  explicit Words(std::span<const std::uint64_t> words) : bytes_(std::as_bytes(words)) {}

  [[nodiscard]] std::size_t size() const { return bytes_.size() / 8; }
  [[nodiscard]] bool empty() const { return bytes_.size() < 8; }
  [[nodiscard]] std::uint64_t operator[](std::size_t index) const {
    return load<std::uint64_t>(bytes_.data() + 8 * index, order_);
  }
  [[nodiscard]] Words subspan(std::size_t first, std::size_t count) const {
    return {bytes_.subspan(8 * first, 8 * count), order_};
  }
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] std::endian order() const { return order_; }

 private:
  Bytes bytes_;
  std::endian order_ = std::endian::native;
};

}  // namespace regprof
