#pragma once

// The change in the whole program. Only evidence puts a part of it down to the machine: the clock speeds that the
// recorder measured, and the spread among several runs of one side.

#include <optional>
#include <span>

#include "analysis/diff/noise_model.h"

namespace regprof {

struct RunTotal {
  Amount amount;
  /// The variance of its count of samples, over that of independent ones.
  double dispersion = 1;
  /// How long the recorder's fixed loop took, if the weight follows that.
  std::optional<double> probe_ns;
};

struct ProgramChange : Change {
  /// How much longer the same instructions took in the new runs. None if a recording does not tell.
  std::optional<double> clock_factor;
};

/// Each side has at least one run. The amounts in the result have the weight of one run and the samples of all.
[[nodiscard]] ProgramChange judge_program(std::span<const RunTotal> before, std::span<const RunTotal> after,
                                          RunModel model);

}  // namespace regprof
