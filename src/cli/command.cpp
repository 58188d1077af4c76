#include "cli/command.h"

#include "base/text/quantity.h"

namespace regprof {

Option flag_option(std::string names, std::string help, bool& target, bool value) {
  return {std::move(names), "", std::move(help), [&target, value](const std::string&) { target = value; }, Arity::flag};
}

Option text_option(std::string names, std::string value_name, std::string help, std::string& target) {
  return {std::move(names), std::move(value_name), std::move(help),
          [&target](const std::string& value) { target = value; }};
}

Option list_option(std::string names, std::string value_name, std::string help, std::vector<std::string>& target) {
  return {std::move(names), std::move(value_name), std::move(help),
          [&target](const std::string& value) { target.push_back(value); }, Arity::many};
}

Option count_option(std::string names, std::string help, std::uint64_t& target) {
  return {std::move(names), "N", std::move(help), [&target](const std::string& value) { target = parse_count(value); }};
}

}  // namespace regprof
