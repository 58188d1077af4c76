// Deeply inlined template code with much debug info, of which the large benchmark program has many copies.

#include <map>
#include <regex>
#include <string>

extern "C" std::size_t work() {
  const std::regex address(R"((\w+)@(\w+)\.(com|org))");
  std::map<std::string, int> seen;
  for (int i = 0; i < 30'000; ++i) {
    const std::string line = "mail user" + std::to_string(i) + "@example.org today";
    if (std::smatch match; std::regex_search(line, match, address)) ++seen[match[1]];
  }
  return seen.size();
}
