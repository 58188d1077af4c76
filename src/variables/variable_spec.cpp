#include "variables/variable_spec.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/escape.h"
#include "base/text/text.h"

namespace regprof {
namespace {

/// The first `=` that is not part of a comparison.
std::size_t find_key_end(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || text.substr(equals).starts_with("==")) return std::string_view::npos;
  return text.substr(0, equals).find_first_of("!<>\"") == std::string_view::npos ? equals : std::string_view::npos;
}

/// The word `in` after a blank.
std::size_t find_function_mark(std::string_view text) {
  const auto is_blank = [&](std::size_t at) { return at >= text.size() || trim(text.substr(at, 1)).empty(); };
  for (std::size_t at = 1; (at = text.find("in", at)) != std::string_view::npos; ++at) {
    if (is_blank(at - 1) && is_blank(at + 2)) return at;
  }
  return std::string_view::npos;
}

}  // namespace

VariableSpec VariableSpec::parse(std::string_view typed) {
  VariableSpec spec;
  std::string_view rest = trim(typed);
  if (const std::size_t equals = find_key_end(rest); equals != std::string_view::npos) {
    spec.key = trim(rest.substr(0, equals));
    if (spec.key.empty()) {
      throw UsageError(fmt::format("'{}' has no key before its '='", printable(typed)),
                       "Write it like 'query=str(debug_query_string)'.");
    }
    rest = trim(rest.substr(equals + 1));
  }
  if (const std::size_t mark = find_function_mark(rest); mark != std::string_view::npos) {
    spec.function.emplace(rest.substr(mark + 2));
    rest = trim(rest.substr(0, mark));
  }
  spec.syntax = Syntax::parse(rest);
  if (spec.key.empty()) spec.key = rest;
  return spec;
}

VariableSpec VariableSpec::of(const RecordedVariable& recorded) {
  return {recorded.key, Syntax::parse(recorded.expression),
          recorded.function.empty() ? std::nullopt : std::optional(FunctionName(recorded.function))};
}

std::vector<VariableSpec> parse_variables(std::span<const std::string> typed) {
  if (typed.size() > limits::kVariables) {
    throw UsageError(fmt::format("there are {} variables", typed.size()),
                     fmt::format("Give --var at most {} times.", limits::kVariables));
  }
  std::vector<VariableSpec> specs;
  for (const std::string& text : typed) {
    VariableSpec spec = VariableSpec::parse(text);
    if (std::ranges::count(specs, spec.key, &VariableSpec::key) != 0) {
      throw UsageError(fmt::format("two variables have the key '{}'", printable(spec.key)),
                       "Give each its own, as in --var 'first=size in parse'.");
    }
    specs.push_back(std::move(spec));
  }
  return specs;
}

}  // namespace regprof
