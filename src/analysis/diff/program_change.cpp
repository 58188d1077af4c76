#include "analysis/diff/program_change.h"

#include <algorithm>
#include <cmath>

#include "analysis/diff/statistics.h"

namespace regprof {
namespace {

double weight_of_run(const RunTotal& run) { return static_cast<double>(run.amount.weight); }

struct SideTotal {
  double runs = 0;
  Amount amount;
  std::optional<double> probe_ns;
  /// All are relative to the mean: the sum of the runs' squared deviations, the same from what each run's clock speed
  /// predicts, and the variance that is assumed of one.
  double squared_deviations = 0;
  double squared_deviations_from_clock = 0;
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
  for (const RunTotal& run : runs) {
    const double relative = weight_of_run(run) / mean;
    side.squared_deviations += squared(relative - 1);
    if (has_probes) side.squared_deviations_from_clock += squared(relative - *run.probe_ns / *side.probe_ns);
  }
  return side;
}

/// By how much every new run exceeds every old one, after that is scaled. Negative if they overlap.
double least_growth(std::span<const RunTotal> before, std::span<const RunTotal> after, double scale) {
  return weight_of_run(std::ranges::min(after, {}, weight_of_run)) -
         scale * weight_of_run(std::ranges::max(before, {}, weight_of_run));
}

}  // namespace

ProgramChange judge_program(std::span<const RunTotal> before, std::span<const RunTotal> after, RunModel model) {
  // Fewer runs on a side can line up by chance.
  constexpr double kLeastRunsForPattern = 3;
  const SideTotal old_side = sum_runs(before, model);
  const SideTotal new_side = sum_runs(after, model);
  const bool can_show_pattern = std::min(old_side.runs, new_side.runs) >= kLeastRunsForPattern;
  const double old_weight = std::max(static_cast<double>(old_side.amount.weight), 1.0);
  const auto new_weight = static_cast<double>(new_side.amount.weight);
  double squared_deviations = old_side.squared_deviations + new_side.squared_deviations;

  ProgramChange change{{old_side.amount, new_side.amount}};
  if (model == RunModel::normalized) change.scale = new_weight / old_weight;
  if (model == RunModel::noisy && old_side.probe_ns && new_side.probe_ns) {
    const double factor = change.clock_factor.emplace(*new_side.probe_ns / *old_side.probe_ns);
    const double from_clock = old_side.squared_deviations_from_clock + new_side.squared_deviations_from_clock;
    // Code that waits for memory follows the clock only in part, so all of it is taken out only if the runs follow it.
    const bool follows_clock = can_show_pattern && from_clock < squared_deviations / 2;
    change.scale =
        follows_clock ? factor : std::clamp(new_weight / old_weight, std::min(factor, 1.0), std::max(factor, 1.0));
    if (follows_clock) squared_deviations = from_clock;
  }
  change.delta = new_weight - change.scale * old_weight;

  const double assumed = (old_side.assumed_variance + new_side.assumed_variance) / 2;
  const double deviations = normal_deviations(kFalseAlarmRate);
  const double measured = measured_variance(squared_deviations, old_side.runs + new_side.runs - 2, assumed, deviations);
  const auto margin_for = [&](double variance) { return deviations * change.scale * old_weight * std::sqrt(variance); };
  change.margin = margin_for(std::max(assumed, measured) * (1 / old_side.runs + 1 / new_side.runs));

  // One stray run widens the spread a lot. It excuses no growth that is there between the two closest runs too.
  const double least = least_growth(before, after, change.scale);
  const double margin_of_one_run = margin_for(2 * assumed);
  if (can_show_pattern && least > margin_of_one_run) {
    change.margin = std::min(change.margin, change.delta - least + margin_of_one_run);
  }
  change.is_real = model != RunModel::normalized && std::abs(change.delta) > change.margin;
  return change;
}

}  // namespace regprof
