#pragma once

#include "base/bytes.h"

namespace regprof {

/// Appends to a buffer that the caller owns: the mirror of ByteReader.
class ByteWriter {
 public:
  explicit ByteWriter(ByteBuffer& buffer, std::endian order = std::endian::native) : buffer_(buffer), order_(order) {}

  [[nodiscard]] std::size_t offset() const { return buffer_.size(); }
  [[nodiscard]] std::endian order() const { return order_; }

  void bytes(Bytes data) { buffer_.insert(buffer_.end(), data.begin(), data.end()); }
  void zeros(std::size_t count) { buffer_.resize(buffer_.size() + count); }
  void truncate(std::size_t size) { buffer_.resize(size); }
  void pad_to(std::size_t alignment) { zeros((alignment - offset() % alignment) % alignment); }

  template <std::integral T>
  void write(T value) {
    zeros(sizeof value);
    overwrite(offset() - sizeof value, value);
  }

  /// Fills in a field, such as a size, that was not known when its place was written.
  template <std::integral T>
  void overwrite(std::size_t at, T value) {
    value = reorder(value, order_);
    std::memcpy(buffer_.data() + at, &value, sizeof value);
  }

  void u8(std::uint8_t value) { buffer_.push_back(std::byte{value}); }
  void u16(std::uint16_t value) { write(value); }
  void u32(std::uint32_t value) { write(value); }
  void u64(std::uint64_t value) { write(value); }

  void words(Words data) {
    if (data.order() == order_) return bytes(data.bytes());
    for (std::size_t i = 0; i < data.size(); ++i) u64(data[i]);
  }

  void uleb128(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) u8(static_cast<std::uint8_t>(value | 0x80));
    u8(static_cast<std::uint8_t>(value));
  }

  void c_string(std::string_view text) {
    bytes(bytes_of(text));
    u8(0);
  }

 private:
  ByteBuffer& buffer_;
  std::endian order_;
};

}  // namespace regprof
