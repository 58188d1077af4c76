#include "analysis/diff/noise_model.h"

#include <algorithm>
#include <cmath>

#include "analysis/diff/statistics.h"

namespace regprof {
namespace {

/// The standard deviation of a machine's speed between runs, where the recordings cannot tell it.
constexpr double kMachineDrift = 0.10;
/// A common factor up to this is taken out of the functions' changes, so that those which differ stand out. The whole
/// program's change still has it.
constexpr double kLargestDrift = 1.1;
/// The most that is assumed of a function's run-to-run standard deviation, relative to the other functions.
constexpr double kMostRunDeviation = 0.15;
/// A share that swings by more than this belongs to a phase of the program, and tells nothing of the machine.
constexpr double kPhaseSwing = 0.35;
constexpr double kRunDeviationOfAPhase = 0.06;
/// With fewer samples on either side, a function says nothing about the machine.
constexpr std::uint64_t kSamplesToVote = 30;

double weight_of(Amount amount) { return static_cast<double>(amount.weight); }
double count_of(Amount amount) { return static_cast<double>(amount.samples); }

struct Vote {
  double value;
  double weight;
};

/// The weighted median, after a vote for zero that just outweighs the strongest, so that no function decides alone.
double median_leaning_to_zero(std::vector<Vote> votes) {
  if (votes.empty()) return 0;
  votes.push_back({0, 1.001 * std::ranges::max(votes, {}, &Vote::weight).weight});
  std::ranges::sort(votes, {}, &Vote::value);
  double half = 0;
  for (const Vote& vote : votes) half += vote.weight / 2;
  return std::ranges::find_if(votes, [&](const Vote& vote) { return (half -= vote.weight) <= 0; })->value;
}

/// Zero for a function that has no vote.
double voting_samples(const ObservedPair& pair) {
  const Amount before = pair.before.amount;
  const Amount after = pair.after.amount;
  const std::uint64_t samples = std::min(before.samples, after.samples);
  return samples < kSamplesToVote || before.weight == 0 || after.weight == 0 ? 0 : static_cast<double>(samples);
}

/// Shrinks an uncertain estimate of the drift towards none: 0 ignores it, 1 takes it. `variance` is of its logarithm.
double shrinkage(double variance) { return squared(kMachineDrift) / (squared(kMachineDrift) + variance); }

/// The logarithm of the factor by which the median function grew beyond the machine's.
double typical_growth(std::span<const ObservedPair> selves, double machine_factor) {
  std::vector<Vote> votes;
  double all = 0;
  double largest = 0;
  for (const ObservedPair& pair : selves) {
    const double samples = voting_samples(pair);
    if (samples == 0) continue;
    votes.push_back(
        {std::log(weight_of(pair.after.amount) / weight_of(pair.before.amount) / machine_factor), std::sqrt(samples)});
    all += samples;
    largest = std::max(largest, samples);
  }
  return all > largest ? median_leaning_to_zero(votes) * shrinkage(2 / (all - largest)) : 0;
}

/// Scales the sampling variance down for regular work. The dispersion comes from only a few slices, so it must be well
/// below one to have an effect.
double sampling_factor(const Observation& observation) { return std::clamp(2.5 * observation.dispersion, 0.1, 1.0); }

/// The standard deviation from run to run, as a share of the function, to judge by its variation within one run.
double run_deviation_of(const Observation& observation, Amount whole) {
  const double share = count_of(observation.amount) / count_of(whole);
  const double by_chance = 1 / (count_of(observation.amount) * std::max(1 - share, 0.01));
  // Load comes in long spells, so variation beyond chance does not average out over a run as chance does.
  const double swing = 2 * std::sqrt(std::max(0.0, observation.dispersion - 1.5) * by_chance);
  return swing > kPhaseSwing ? kRunDeviationOfAPhase : std::clamp(swing, kLeastRunDeviation, kMostRunDeviation);
}

/// The variance of one run's weight, relative to that weight, as far as one run can tell it.
double assumed_variance(const Observation& observation, Amount whole, RunModel model, bool has_more_runs) {
  if (observation.known_variance) return *observation.known_variance;
  if (observation.amount.samples == 0) {
    // Unsampled time is the rest of a sum, so it has that sum's error.
    const double share = weight_of(observation.amount) / std::max(weight_of(whole), 1.0);
    return share == 0 ? 0
                      : squared(1 - share) / share / std::max(count_of(whole), 1.0) + squared(kRunDeviationOfAPhase);
  }
  const double by_chance =
      sampling_factor(observation) * static_cast<double>(observation.runs) / count_of(observation.amount);
  if (model == RunModel::steady) return by_chance;
  return by_chance + squared(has_more_runs ? kLeastRunDeviation : run_deviation_of(observation, whole));
}

}  // namespace

NoiseModel::NoiseModel(std::span<const ObservedPair> selves, RunModel model, std::size_t tests, const Change& program)
    : model_(model),
      deviations_(normal_deviations(kFalseAlarmRate / static_cast<double>(std::max<std::size_t>(tests, 1)))),
      machine_factor_(program.scale) {
  for (const ObservedPair& pair : selves) {
    before_ += pair.before.amount;
    after_ += pair.after.amount;
  }
  if (model == RunModel::normalized && before_.weight != 0) scale_ = weight_of(after_) / weight_of(before_);
  if (model == RunModel::noisy) {
    const double typical = std::exp(typical_growth(selves, machine_factor_));
    const double allowed = std::max(kLargestDrift, 1 + program.margin / std::max(weight_of(program.before), 1.0));
    if (typical < allowed && typical > 1 / allowed) largest_drift_ = allowed;
    scale_ = machine_factor_ * (largest_drift_ > 1 ? typical : 1);
    estimate_inflation(selves, machine_factor_ * typical);
  }
}

/// If even the typical function changed by more than it should, the machine is noisier than assumed.
void NoiseModel::estimate_inflation(std::span<const ObservedPair> selves, double typical_factor) {
  constexpr double kMedianOfNormal = 0.6745;
  constexpr double kMostInflation = 9;
  std::vector<Vote> votes;
  for (const ObservedPair& pair : selves) {
    const double samples = voting_samples(pair);
    if (samples == 0) continue;
    const double delta = weight_of(pair.after.amount) - typical_factor * weight_of(pair.before.amount);
    votes.push_back({std::abs(delta) / std::sqrt(variance_of(pair)), std::sqrt(samples)});
  }
  inflation_ = std::clamp(squared(median_leaning_to_zero(votes) / kMedianOfNormal), 1.0, kMostInflation);
}

NoiseModel::Drift NoiseModel::drift_outside(const ObservedPair& pair) const {
  if (largest_drift_ == 1) return {scale_, 0};
  const auto rest = [](Amount whole, Amount part) {
    return Amount{whole.samples - std::min(whole.samples, part.samples),
                  whole.weight - std::min(whole.weight, part.weight)};
  };
  const Amount before = rest(before_, pair.before.amount);
  const Amount after = rest(after_, pair.after.amount);
  if (std::min({before.samples, before.weight, after.samples, after.weight}) == 0)
    return {machine_factor_, squared(kMachineDrift)};
  const double variance =
      sampling_factor(pair.before) / count_of(before) + sampling_factor(pair.after) / count_of(after);
  const double drift = std::pow(weight_of(after) / weight_of(before) / machine_factor_, shrinkage(variance));
  return {machine_factor_ * std::clamp(drift, 1 / largest_drift_, largest_drift_), variance * shrinkage(variance)};
}

double NoiseModel::variance_of(const ObservedPair& pair) const {
  // A change in the machine's speed affects some code more than other code.
  const double uneven_drift = model_ == RunModel::noisy ? std::log(scale_) / 4 : 0;
  const auto freedom = static_cast<double>(pair.before.runs + pair.after.runs - 2);
  const double squared_deviations = pair.before.squared_deviations + pair.after.squared_deviations;
  const auto variance_of_mean = [&](const Observation& side, Amount whole) {
    const double assumed = assumed_variance(side, whole, model_, freedom > 0);
    return squared(weight_of(side.amount)) * measured_variance(squared_deviations, freedom, assumed, deviations_) /
           static_cast<double>(side.runs);
  };
  return variance_of_mean(pair.after, after_) +
         squared(scale_) *
             (variance_of_mean(pair.before, before_) + squared(uneven_drift * weight_of(pair.before.amount)) +
              squared(kNoiseFloor * weight_of(before_)));
}

Change NoiseModel::judge(const ObservedPair& pair, bool against_the_rest) const {
  const double before = weight_of(pair.before.amount);
  const double after = weight_of(pair.after.amount);
  const Drift outside = drift_outside(pair);
  Change change{pair.before.amount, pair.after.amount, against_the_rest ? outside.scale : scale_};
  change.delta = after - change.scale * before;
  change.margin = deviations_ * std::sqrt(inflation_ * variance_of(pair) + outside.variance * squared(scale_ * before));
  // It must stand out from the typical function and from the rest of the program, since either can be what changed.
  const auto [least, most] = std::minmax({after - scale_ * before, after - outside.scale * before});
  change.is_real = least > change.margin || most < -change.margin;
  return change;
}

Change NoiseModel::judge_self(const ObservedPair& pair) const { return judge(pair, false); }
Change NoiseModel::judge_total(const ObservedPair& pair) const { return judge(pair, true); }

}  // namespace regprof
