#include "commands/value_table.h"

#include <nlohmann/json.hpp>

namespace regprof::test {

std::uint64_t ValueTable::count(std::uint64_t value) const {
  std::uint64_t total = 0;
  if (!counts.contains(value)) return total;
  for (const auto& [caller, count] : counts.at(value)) total += count;
  return total;
}

std::map<std::uint64_t, std::uint64_t> ValueTable::from(const std::string& caller) const {
  std::map<std::uint64_t, std::uint64_t> values;
  for (const auto& [value, callers] : counts) {
    if (callers.contains(caller)) values[value] = callers.at(caller);
  }
  return values;
}

ValueTable values_of(const std::string& recording, const std::string& expression, const Arguments& more) {
  Arguments arguments{"values", "-i", recording, "--json", "--value", expression};
  arguments.insert(arguments.end(), more.begin(), more.end());
  const nlohmann::json json = nlohmann::json::parse(regprof_output(arguments));
  ValueTable table{json.at("samples"), json.at("calls"), json.at("lost")};
  for (const nlohmann::json& entry : json.at("values")) {
    const std::uint64_t value = std::stoull(entry.at("value").get<std::string>(), nullptr, 16);
    entry.at("callers").get_to(table.counts[value]);
    entry.at("text").get_to(table.texts[value]);
    EXPECT_EQ(table.count(value), entry.at("count").get<std::uint64_t>());
  }
  return table;
}

}  // namespace regprof::test
