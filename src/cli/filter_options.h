#pragma once

#include "cli/command.h"
#include "profile/sample_filter.h"

namespace regprof {

/// The flags that choose samples. Make one SampleFilter from `spec` for each stream.
struct FilterOptions {
  FilterSpec spec;

  /// `--pid`, `--tid`, `--comm`, `--cpu`, `--time`, `--from`, `--to`, `--event`, `--function`, `--module`, `--on-cpu`
  /// and `--off-cpu`. They write into this object.
  [[nodiscard]] std::vector<Option> options();
};

}  // namespace regprof
