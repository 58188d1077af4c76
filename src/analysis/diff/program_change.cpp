#include "analysis/diff/program_change.h"

#include <algorithm>
#include <cmath>

#include "analysis/diff/statistics.h"

namespace regprof {
namespace {

struct SideTotal {
  double runs = 0;
  Amount amount;
  std::optional<double> probe_ns;
  /// Both are relative to the mean: the sum of the runs' squared deviations, and the variance that is assumed of one.
  double squared_deviations = 0;
  double assumed_variance = 0;
};

SideTotal sum_runs(std::span<const RunTotal> runs, RunModel model) {
  SideTotal side{.runs = static_cast<double>(runs.size())};
  const bool has_probes = std::ranges::all_of(runs, [](const RunTotal& run) { return run.probe_ns.has_value(); });
  for (const RunTotal& run : runs) {
    side.amount += run.amount;
    if (has_probes) side.probe_ns = side.probe_ns.value_or(0) + *run.probe_ns / side.runs;
    side.assumed_variance += run.dispersion / std::max(static_cast<double>(run.amount.samples), 1.0) / side.runs;
  }
  side.amount.weight /= runs.size();
  side.assumed_variance += squared(model == RunModel::noisy ? kLeastRunDeviation : kNoiseFloor);
  const double mean = std::max(static_cast<double>(side.amount.weight), 1.0);
  for (const RunTotal& run : runs)
    side.squared_deviations += squared(static_cast<double>(run.amount.weight) / mean - 1);
  return side;
}

/// By how much every new run exceeds every old one, after that is scaled. Negative if they overlap.
double least_growth(std::span<const RunTotal> before, std::span<const RunTotal> after, double scale) {
  const auto weight = [](const RunTotal& run) { return static_cast<double>(run.amount.weight); };
  return weight(std::ranges::min(after, {}, weight)) - scale * weight(std::ranges::max(before, {}, weight));
}

}  // namespace

ProgramChange judge_program(std::span<const RunTotal> before, std::span<const RunTotal> after, RunModel model) {
  const SideTotal old_side = sum_runs(before, model);
  const SideTotal new_side = sum_runs(after, model);
  const double old_weight = std::max(static_cast<double>(old_side.amount.weight), 1.0);
  const auto new_weight = static_cast<double>(new_side.amount.weight);
  ProgramChange change{{old_side.amount, new_side.amount}};
  if (model == RunModel::normalized) change.scale = new_weight / old_weight;
  if (model == RunModel::noisy && old_side.probe_ns && new_side.probe_ns) {
    // Code that waits for memory follows the clock only in part.
    const double factor = change.clock_factor.emplace(*new_side.probe_ns / *old_side.probe_ns);
    change.scale = std::clamp(new_weight / old_weight, std::min(factor, 1.0), std::max(factor, 1.0));
  }
  change.delta = new_weight - change.scale * old_weight;

  const double assumed = (old_side.assumed_variance + new_side.assumed_variance) / 2;
  const double freedom = old_side.runs + new_side.runs - 2;
  const double deviations = normal_deviations(kFalseAlarmRate);
  const double measured =
      measured_variance(old_side.squared_deviations + new_side.squared_deviations, freedom, assumed, deviations);
  change.margin = deviations * change.scale * old_weight *
                  std::sqrt(std::max(assumed, measured) * (1 / old_side.runs + 1 / new_side.runs));
  // One stray run widens the spread a lot. It excuses no growth that the slowest old and the fastest new run still
  // show.
  constexpr double kLeastRunsToRank = 3;
  const double least = least_growth(before, after, change.scale);
  const double margin_of_one_run = deviations * change.scale * old_weight * std::sqrt(2 * assumed);
  if (std::min(old_side.runs, new_side.runs) >= kLeastRunsToRank && least > margin_of_one_run) {
    change.margin = std::min(change.margin, change.delta - least + margin_of_one_run);
  }
  change.is_real = model != RunModel::normalized && std::abs(change.delta) > change.margin;
  return change;
}

}  // namespace regprof
