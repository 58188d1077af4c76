#include "runtimes/own_code.h"

#include <algorithm>
#include <array>

#include "base/text/text.h"
#include "runtimes/dotnet/own_code.h"
#include "runtimes/hotspot/own_code.h"
#include "runtimes/php/own_code.h"
#include "runtimes/python/own_code.h"
#include "runtimes/ruby/own_code.h"
#include "runtimes/v8/own_code.h"

namespace regprof {

bool OwnCode::has_file(std::string_view path) const {
  // What can follow a version: the marks of free-threaded and debug builds.
  static constexpr auto kBuildMarks = std::to_array<std::string_view>({"", "t", "d", "td", "dbg", "zts"});
  return std::ranges::any_of(file_stems, [name = base_name(path)](std::string_view stem) {
    if (!name.starts_with(stem)) return false;
    std::string_view rest = name.substr(std::min(name.find_first_not_of("0123456789.-", stem.size()), name.size()));
    rest = rest.substr(0, rest.find_first_of(". "));
    return std::ranges::count(kBuildMarks, rest) != 0 || (rest == "so" && stem.starts_with("lib"));
  });
}

bool OwnCode::has_function(std::string_view name) const {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  return std::ranges::any_of(function_prefixes, [&](std::string_view prefix) {
    if (!name.starts_with(prefix)) return false;
    return name.size() == prefix.size() || !is_lower(prefix.back()) || !is_lower(name[prefix.size()]);
  });
}

const OwnCode* own_code_of(std::string_view runtime) {
  static constexpr std::array kAll{dotnet::kOwnCode, hotspot::kOwnCode, php::kOwnCode,
                                   python::kOwnCode, ruby::kOwnCode,    v8::kOwnCode};
  const auto* const found = std::ranges::find(kAll, runtime, &OwnCode::runtime);
  return found != kAll.end() ? found : nullptr;
}

}  // namespace regprof
