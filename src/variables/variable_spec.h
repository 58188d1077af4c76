#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bounds.h"
#include "model/label.h"
#include "symbols/function_name.h"
#include "variables/syntax.h"

namespace regprof {

/// What follows --var: [KEY=]EXPR[ in FUNCTION].
struct VariableSpec {
  /// Throws UsageError.
  [[nodiscard]] static VariableSpec parse(std::string_view typed);
  [[nodiscard]] static VariableSpec of(const RecordedVariable& recorded);
  [[nodiscard]] RecordedVariable recorded() const { return {key, syntax.text(), function ? function->typed() : ""}; }

  std::string key;
  Syntax syntax;
  std::optional<FunctionName> function;
};

/// Throws UsageError, also for too many and for two with one key.
[[nodiscard]] std::vector<VariableSpec> parse_variables(std::span<const std::string> typed);

}  // namespace regprof
