#pragma once

// ClickHouse's RowBinary format: little-endian numbers, and texts and arrays after a LEB128 count.

#include <string>
#include <vector>

#include "base/byte_reader.h"
#include "base/byte_writer.h"

namespace regprof::store {

class RowWriter {
 public:
  template <class... Values>
  RowWriter& add(const Values&... values) {
    (write(values), ...);
    return *this;
  }
  /// Columns that are in this format already.
  RowWriter& add_encoded(Bytes columns) {
    writer().bytes(columns);
    return *this;
  }

  [[nodiscard]] Bytes bytes() const { return buffer_; }

 private:
  ByteWriter writer() { return ByteWriter(buffer_, std::endian::little); }

  template <std::integral Number>
  void write(Number number) {
    writer().write(number);
  }
  void write(bool flag) { writer().u8(flag ? 1 : 0); }
  template <class Enum>
    requires std::is_enum_v<Enum>
  void write(Enum value) {
    writer().u8(static_cast<std::uint8_t>(value));
  }
  void write(std::string_view text) {
    writer().uleb128(text.size());
    writer().bytes(bytes_of(text));
  }
  void write(const char*) = delete;
  template <class Element>
  void write(const std::vector<Element>& elements) {
    writer().uleb128(elements.size());
    for (const Element& element : elements) write(element);
  }

  ByteBuffer buffer_;
};

/// As with ByteReader, a read past the end gives zeros, and `ok()` is false from then on.
class RowReader {
 public:
  explicit RowReader(std::string_view bytes) : reader_(bytes_of(bytes), std::endian::little) {}

  [[nodiscard]] bool ok() const { return reader_.ok(); }
  [[nodiscard]] bool at_end() const { return reader_.at_end(); }
  void fail() { reader_.fail(); }

  template <class... Values>
  void read(Values&... values) {
    (read_one(values), ...);
  }

  template <class Value>
  [[nodiscard]] Value next() {
    Value value{};
    read_one(value);
    return value;
  }

  /// Of an enumeration with `count` values. One that a later release has added reads as `otherwise`.
  template <class Enum>
  [[nodiscard]] Enum next_enum(std::size_t count, Enum otherwise) {
    const std::uint8_t number = reader_.u8();
    return number < count ? static_cast<Enum>(number) : otherwise;
  }
  template <class Enum>
  [[nodiscard]] Enum next_enum(Enum last, Enum otherwise) {
    return next_enum(static_cast<std::size_t>(last) + 1, otherwise);
  }

 private:
  template <std::integral Number>
  void read_one(Number& number) {
    number = reader_.read<Number>();
  }
  void read_one(bool& flag) { flag = reader_.u8() != 0; }
  void read_one(double& number) { number = std::bit_cast<double>(reader_.u64()); }
  void read_one(std::string& text) { text = text_of(reader_.bytes(reader_.uleb128())); }
  template <class Element>
  void read_one(std::vector<Element>& elements) {
    elements.clear();
    for (std::uint64_t left = reader_.uleb128(); left != 0 && ok(); --left) read_one(elements.emplace_back());
  }

  ByteReader reader_;
};

}  // namespace regprof::store
