#pragma once

#include <cmath>

namespace regprof {

/// The chance that two runs of one program show any real change at all.
inline constexpr double kFalseAlarmRate = 0.01;
/// The least that time is taken to vary from run to run, as a standard deviation.
inline constexpr double kLeastRunDeviation = 0.01;
/// A standard deviation that every function has, as a share of the program, so that tiny changes are noise.
inline constexpr double kNoiseFloor = 0.002;

[[nodiscard]] constexpr double squared(double value) { return value * value; }

/// How many standard deviations a normal variable exceeds, either way, with this chance.
[[nodiscard]] inline double normal_deviations(double chance) {
  double deviations = 0;
  while (std::erfc(deviations / std::sqrt(2.0)) > chance) deviations += 0.01;
  return deviations;
}

/// The variance of one run, from the runs' squared deviations and their degrees of freedom. A few runs can agree by
/// chance, so the assumed variance counts as two more, and the result is widened as Student's t widens `deviations`.
[[nodiscard]] inline double measured_variance(double squared_deviations, double freedom, double assumed,
                                              double deviations) {
  if (freedom == 0) return assumed;
  const double widening = 1 + (squared(deviations) + 1) / (4 * (freedom + 2));
  return squared(widening) * (squared_deviations + 2 * assumed) / (freedom + 2);
}

}  // namespace regprof
