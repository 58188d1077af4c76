#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "export/html/html_data.h"
#include "support/sample_maker.h"

namespace regprof {
namespace {

std::vector<std::uint64_t> page_column(const PageData& data, const nlohmann::json& column) {
  std::vector<std::uint64_t> numbers(column["length"].get<std::size_t>());
  auto at = column["offset"].get<std::size_t>();
  for (std::uint64_t& number : numbers) {
    for (unsigned shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      byte = static_cast<unsigned char>(data.columns.at(at++));
      number |= std::uint64_t{byte & 0x7f} << shift;
    }
  }
  return numbers;
}

TEST(Page, AProfileWithoutATimelineGivesItsSums) {
  test::SampleMaker maker({.timeline = false});
  const PageData data = page_data({maker.add({"main", "a"}, 300).add({"main", "b"}, 2).finish(), RegisterTables()});
  const auto page = nlohmann::json::parse(data.json)["profile"];
  EXPECT_EQ(page["timed"], false);
  EXPECT_EQ(page_column(data, page["samples"]["count"]), (std::vector<std::uint64_t>{300, 2}));
  EXPECT_EQ(page_column(data, page["samples"]["weight"]), (std::vector<std::uint64_t>{300'000'000, 2'000'000}));
}

}  // namespace
}  // namespace regprof
