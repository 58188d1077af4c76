#include "base/byte_reader.h"

#include <gtest/gtest.h>

#include "base/byte_writer.h"

namespace regprof {
namespace {

using namespace std::string_view_literals;

TEST(ByteReader, ReadsBothByteOrders) {
  EXPECT_EQ(ByteReader(bytes_of("\x01\x02\x03\x04"), std::endian::little).u32(), 0x04030201U);
  EXPECT_EQ(ByteReader(bytes_of("\x01\x02\x03\x04"), std::endian::big).u32(), 0x01020304U);
}

TEST(ByteReader, StaysFailedAfterReadingPastTheEnd) {
  ByteReader reader(bytes_of("abc"));
  EXPECT_EQ(reader.u32(), 0U);
  reader.seek(0);
  EXPECT_EQ(reader.u8(), 0U);
  EXPECT_FALSE(reader.ok());
}

TEST(ByteReader, RefusesAWordCountThatWouldOverflow) {
  ByteReader reader(bytes_of("12345678"));
  EXPECT_TRUE(reader.words((std::uint64_t{1} << 61) + 1).empty());
  EXPECT_FALSE(reader.ok());
}

TEST(ByteReader, DecodesTheLeb128ExamplesOfTheDwarfStandard) {
  EXPECT_EQ(ByteReader(bytes_of("\xb9\x64")).uleb128(), 12857U);
  EXPECT_EQ(ByteReader(bytes_of("\xff\x7e")).sleb128(), -129);
  EXPECT_EQ(ByteReader(bytes_of("\xff\x00"sv)).sleb128(), 127);
}

TEST(ByteReader, RefusesAStringWithoutItsEnd) {
  ByteReader reader(bytes_of("ab\0cd"sv));
  EXPECT_EQ(reader.c_string(), "ab");
  EXPECT_EQ(reader.c_string(), "");
  EXPECT_FALSE(reader.ok());
}

TEST(ByteWriter, WritesInTheOrderAskedFor) {
  ByteBuffer buffer;
  ByteWriter writer(buffer, std::endian::big);
  writer.u16(0x0102);
  writer.uleb128(12857);
  writer.c_string("a");
  writer.pad_to(8);
  EXPECT_EQ(text_of(buffer),
            "\x01\x02\xb9\x64"
            "a\0\0\0"sv);
}

}  // namespace
}  // namespace regprof
