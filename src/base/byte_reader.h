#pragma once

#include <algorithm>

#include "base/bytes.h"

namespace regprof {

/// Reads from the front of a view. A read past the end returns zero or nothing, and `ok()` is false from then on, so a
/// parser can read a whole structure and check once.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes, std::endian order = std::endian::native) : bytes_(bytes), order_(order) {}

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] bool at_end() const { return offset_ == bytes_.size(); }
  [[nodiscard]] std::size_t offset() const { return offset_; }
  [[nodiscard]] std::size_t remaining() const { return bytes_.size() - offset_; }
  [[nodiscard]] Bytes rest() const { return bytes_.subspan(offset_); }
  [[nodiscard]] std::endian order() const { return order_; }

  void fail() {
    ok_ = false;
    offset_ = bytes_.size();
  }

  void seek(std::uint64_t offset) {
    if (!ok_ || offset > bytes_.size()) return fail();
    offset_ = offset;
  }

  Bytes bytes(std::uint64_t count) {
    if (count > remaining()) {
      fail();
      return {};
    }
    offset_ += count;
    return bytes_.subspan(offset_ - count, count);
  }

  void skip(std::uint64_t count) { bytes(count); }

  Words words(std::uint64_t count) { return {bytes(count > remaining() / 8 ? UINT64_MAX : 8 * count), order_}; }

  template <std::integral T>
  T read() {
    const Bytes field = bytes(sizeof(T));
    return field.empty() ? T{} : load<T>(field.data(), order_);
  }

  std::uint8_t u8() { return read<std::uint8_t>(); }
  std::uint16_t u16() { return read<std::uint16_t>(); }
  std::uint32_t u32() { return read<std::uint32_t>(); }
  std::uint64_t u64() { return read<std::uint64_t>(); }

  std::uint64_t uleb128() { return leb128(false); }
  std::int64_t sleb128() { return static_cast<std::int64_t>(leb128(true)); }

  /// Text up to a NUL, which is consumed too.
  std::string_view c_string() {
    const std::string_view text = text_of(rest());
    const std::size_t length = std::min(text.find('\0'), text.size());
    skip(length + 1);
    return ok_ ? text.substr(0, length) : std::string_view{};
  }

  /// Text in a field of `size` bytes, without the NULs that pad it.
  std::string_view padded_string(std::uint64_t size) {
    const std::string_view text = text_of(bytes(size));
    return text.substr(0, text.find('\0'));
  }

 private:
  std::uint64_t leb128(bool is_signed) {
    std::uint64_t value = 0;
    for (std::uint64_t shift = 0;; shift += 7) {
      const std::uint8_t byte = u8();
      if (shift < 64) value |= std::uint64_t{byte & 0x7fU} << shift;
      if ((byte & 0x80) != 0) continue;
      if (is_signed && (byte & 0x40) != 0 && shift + 7 < 64) value |= ~std::uint64_t{0} << (shift + 7);
      return value;
    }
  }

  Bytes bytes_;
  std::size_t offset_ = 0;
  std::endian order_;
  bool ok_ = true;
};

}  // namespace regprof
