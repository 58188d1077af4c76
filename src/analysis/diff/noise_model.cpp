#include "analysis/diff/noise_model.h"

#include <algorithm>
#include <cmath>

namespace regprof {
namespace {

/// The chance that two runs of one program show any real change at all.
constexpr double kFalseAlarmRate = 0.01;
/// The standard deviation of a machine's speed between runs, where the recordings cannot tell it.
constexpr double kMachineDrift = 0.10;
/// A larger factor than this is not put down to the machine.
constexpr double kLargestDrift = 1.5;
/// The bounds on a function's run-to-run standard deviation, relative to the other functions.
constexpr double kLeastRunDeviation = 0.01;
constexpr double kMostRunDeviation = 0.15;
/// A share that swings by more than this belongs to a phase of the program, and tells nothing of the machine.
constexpr double kPhaseSwing = 0.35;
constexpr double kRunDeviationOfAPhase = 0.06;
/// A standard deviation that every function has, as a share of the program, so that tiny changes are noise.
constexpr double kNoiseFloor = 0.002;
/// With fewer samples on either side, a function says nothing about the machine.
constexpr std::uint64_t kSamplesToVote = 30;

double squared(double value) { return value * value; }
double weight_of(Amount amount) { return static_cast<double>(amount.weight); }
double count_of(Amount amount) { return static_cast<double>(amount.samples); }

/// How many standard deviations a normal variable exceeds, either way, with this chance.
double normal_deviations(double chance) {
  double deviations = 0;
  while (std::erfc(deviations / std::sqrt(2.0)) > chance) deviations += 0.01;
  return deviations;
}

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

/// The logarithm of the factor by which the median function grew.
double typical_growth(std::span<const ObservedPair> selves) {
  std::vector<Vote> votes;
  double all = 0;
  double largest = 0;
  for (const ObservedPair& pair : selves) {
    const double samples = voting_samples(pair);
    if (samples == 0) continue;
    votes.push_back({std::log(weight_of(pair.after.amount) / weight_of(pair.before.amount)), std::sqrt(samples)});
    all += samples;
    largest = std::max(largest, samples);
  }
  return all > largest ? median_leaning_to_zero(votes) * shrinkage(2 / (all - largest)) : 0;
}

double plausible_drift(double logarithm) { return std::clamp(std::exp(logarithm), 1 / kLargestDrift, kLargestDrift); }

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

double observation_variance(const Observation& observation, Amount whole, RunModel model) {
  if (observation.amount.samples == 0) return 0;
  const double deviation = model == RunModel::steady ? 0 : run_deviation_of(observation, whole);
  return squared(weight_of(observation.amount)) *
         (sampling_factor(observation) / count_of(observation.amount) + squared(deviation));
}

}  // namespace

NoiseModel::NoiseModel(std::span<const ObservedPair> selves, RunModel model, std::size_t tests)
    : model_(model),
      deviations_(normal_deviations(kFalseAlarmRate / static_cast<double>(std::max<std::size_t>(tests, 1)))) {
  for (const ObservedPair& pair : selves) {
    before_ += pair.before.amount;
    after_ += pair.after.amount;
  }
  if (model == RunModel::normalized && before_.weight != 0) scale_ = weight_of(after_) / weight_of(before_);
  if (model == RunModel::noisy) {
    const double typical = typical_growth(selves);
    scale_ = plausible_drift(typical);
    estimate_inflation(selves, std::exp(typical));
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
  if (model_ != RunModel::noisy) return {scale_, 0};
  const auto rest = [](Amount whole, Amount part) {
    return Amount{whole.samples - std::min(whole.samples, part.samples),
                  whole.weight - std::min(whole.weight, part.weight)};
  };
  const Amount before = rest(before_, pair.before.amount);
  const Amount after = rest(after_, pair.after.amount);
  if (std::min({before.samples, before.weight, after.samples, after.weight}) == 0) return {1, squared(kMachineDrift)};
  const double variance =
      sampling_factor(pair.before) / count_of(before) + sampling_factor(pair.after) / count_of(after);
  return {plausible_drift(std::log(weight_of(after) / weight_of(before)) * shrinkage(variance)),
          variance * shrinkage(variance)};
}

double NoiseModel::variance_of(const ObservedPair& pair) const {
  // A change in the machine's speed affects some code more than other code.
  const double uneven_drift = model_ == RunModel::noisy ? std::log(scale_) / 4 : 0;
  return observation_variance(pair.after, after_, model_) +
         squared(scale_) *
             (observation_variance(pair.before, before_, model_) +
              squared(uneven_drift * weight_of(pair.before.amount)) + squared(kNoiseFloor * weight_of(before_)));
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
