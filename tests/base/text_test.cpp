#include "base/text/text.h"

#include <gmock/gmock.h>

#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "regprof/error.h"

namespace regprof {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

TEST(Text, LinesReadTheSameHoweverTheyWereSaved) {
  for (const std::string_view text : {"a b\nc\n", "a b\r\n\r\nc",
                                      "\xef\xbb\xbf"
                                      "a b \n c\n\n",
                                      "a b\rc\r"}) {
    EXPECT_THAT(lines_of(text), ElementsAre("a b", "c")) << text;
  }
}

TEST(Text, NumbersMustFillTheirText) {
  EXPECT_EQ(parse_hex("0XfF"), 255U);
  EXPECT_EQ(parse_unsigned("010"), 10U);
  for (const std::string_view text : {"", "0x", "1g", "-1", "18446744073709551616"})
    EXPECT_EQ(parse_unsigned(text), std::nullopt) << text;
}

TEST(Text, NearestNamesAreSlipsOrParts) {
  const std::vector<std::string_view> names{"record", "report", "__libc_malloc", "export"};
  EXPECT_THAT(nearest_names("reprot", names, 1), ElementsAre("report"));
  EXPECT_THAT(nearest_names("malloc", names), ElementsAre("__libc_malloc"));
  EXPECT_THAT(nearest_names("zzz", names), ElementsAre());
}

TEST(Escape, InvalidUtf8IsReplacedAndValidTextKept) {
  EXPECT_EQ(valid_utf8("é€😀"), "é€😀");
  EXPECT_EQ(valid_utf8("a\xc0\xaf"
                       "b\xed\xa0\x80\xe2\x82"),
            "a��b�����");
}

TEST(Escape, NamesStayText) {
  EXPECT_EQ(printable("\033[2Ja\n\xc2\x9b"), "\\x1b[2Ja\\x0a\\x9b");
  EXPECT_EQ(json_text("</script>\"\\\n"), R"(\u003c/script>\"\\\u000a)");
  EXPECT_EQ(xml_text("a<b>&\"\x01"), "a&lt;b&gt;&amp;&quot;\\x01");
}

TEST(Quantity, ReadsWhatPeopleType) {
  EXPECT_EQ(parse_count("10k"), 10'000U);
  EXPECT_EQ(parse_count(" 1.5M"), 1'500'000U);
  EXPECT_EQ(parse_size("8MiB"), 8U << 20);
  EXPECT_EQ(parse_duration("1.5m"), 90s);
  EXPECT_EQ(parse_duration("1m30s"), 90s);
  EXPECT_EQ(parse_duration("2"), 2s);
  EXPECT_EQ(parse_duration("2", 1ms), 2ms);
}

TEST(Quantity, RefusesWhatItWouldHaveToGuess) {
  for (const std::string_view text : {"", "-1", "1.5", "1,5k", "nan", "10x", "1e99"})
    EXPECT_THROW(std::ignore = parse_count(text), UsageError) << text;
  for (const std::string_view text : {"", "s", "-1s", "1,5s", "1m30", "1.2.3", "99999999999h"})
    EXPECT_THROW(std::ignore = parse_duration(text), UsageError) << text;
}

TEST(Quantity, OnlyTheWholeIsAHundredPercent) {
  EXPECT_EQ(format_share(99'999, 100'000), "99.9%");
  EXPECT_EQ(format_share(7, 7), "100.0%");
  EXPECT_EQ(format_count(1'002'003, "sample"), "1,002,003 samples");
}

}  // namespace
}  // namespace regprof
