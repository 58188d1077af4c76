#pragma once

#include "cli/command.h"
#include "query/sample_filter.h"

namespace regprof {

class Evaluator;

/// The flags that choose samples. Make one SampleFilter from `spec` for each stream.
struct FilterOptions {
  FilterSpec spec;
  /// Those of the expressions that were given.
  std::vector<std::shared_ptr<Evaluator>> evaluators;

  /// `--pid`, `--tid`, `--comm`, `--cpu`, `--time`, `--from`, `--to`, `--event`, `--function`, `--module`, `--where`,
  /// `--on-cpu` and `--off-cpu`. They write into this object.
  [[nodiscard]] std::vector<Option> options();

  /// Call it after the last sample. Throws Error if the samples could not answer an expression.
  void finish(Diagnostics& diagnostics) const;
};

/// "2.5" or "2.5%". Throws UsageError.
[[nodiscard]] double parse_percent(std::string_view text);

}  // namespace regprof
