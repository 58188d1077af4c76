#include "base/text/json_writer.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <vector>

namespace regprof::test {
namespace {

TEST(JsonWriter, PlacesCommasAtEveryDepth) {
  Sink out;
  JsonWriter json(out);
  json.begin_object().key("empty").begin_object().end_object();
  json.key("rows").array(std::vector{1, 2}, [](int row, JsonWriter& inner) { inner.repeated(row, 2); });
  json.key("none").array(std::vector<int>{}).member("last", true).end_object().end_line();
  json.array(std::vector<std::string>{"a", "bc"}, &std::string::size).end_line();
  EXPECT_EQ(out.text(), "{\"empty\":{},\"rows\":[[1,1],[2,2]],\"none\":[],\"last\":true}\n[1,2]\n");
}

TEST(JsonWriter, KeepsEveryBitOfANumber) {
  Sink out;
  JsonWriter json(out);
  json.begin_array().value(UINT64_MAX).value(INT64_MIN).value(JsonHex{UINT64_MAX}).value(JsonHex{0}).value(0.1);
  json.value(NAN).value(HUGE_VAL).value(value_if(false, 1)).value(text_or_null("")).end_array();
  EXPECT_EQ(out.text(),
            R"([18446744073709551615,-9223372036854775808,"0xffffffffffffffff","0x0",0.1,null,null,null,null])");
}

TEST(JsonWriter, AnyByteInAKeyOrATextGivesValidJson) {
  for (int byte = 0; byte < 256; ++byte) {
    const std::string text{'a', static_cast<char>(byte), 'z'};
    Sink out;
    JsonWriter(out).begin_object().member(text, text).end_object();
    const std::string expected = byte < 128 ? text : "a\ufffdz";
    EXPECT_EQ(nlohmann::json::parse(out.text()), nlohmann::json::object({{expected, expected}})) << byte;
  }
}

TEST(JsonWriter, SpacesAndBreaksLinesOnRequest) {
  Sink out;
  JsonWriter json(out, JsonWriter::Spacing::spaced);
  json.begin_object().member("a", 1).member("b", 2).break_line(1).key("c").begin_array();
  json.break_line(2).value(3).break_line(2).value(4).break_line().end_array().end_object();
  EXPECT_EQ(out.text(), "{\"a\": 1, \"b\": 2,\n \"c\": [\n  3,\n  4\n]}");
}

}  // namespace
}  // namespace regprof::test
