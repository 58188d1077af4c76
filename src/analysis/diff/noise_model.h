#pragma once

// Two runs of one program differ for three reasons: samples fall by chance, the machine runs everything faster or
// slower, and it slows some code more than other code. A change is real only if all three together cannot explain it.

#include <optional>
#include <span>

#include "profile/profile.h"

namespace regprof {

/// What one side's recordings say of one function.
struct Observation {
  /// The samples of all runs, and the weight of one.
  Amount amount;
  /// How much its share varied within the recording: the variance, over that of independent samples. Regular work
  /// gives less than one; phases, and code that feels the machine's load, give more.
  double dispersion = 1;
  std::size_t runs = 1;
  /// How its share varied from run to run: the sum of the squared deviations, relative to their mean.
  double squared_deviations = 0;
  /// Of one run's weight, relative to that, where the way of sampling tells it.
  std::optional<double> known_variance{};
};

struct ObservedPair {
  Observation before;
  Observation after;
};

/// What is assumed of the two runs.
enum class RunModel : std::uint8_t {
  noisy,       ///< They did the same work on a machine whose speed varies.
  steady,      ///< They did the same work, and only sampling is uncertain.
  normalized,  ///< They did different amounts of work, so only shares compare.
};

struct Change {
  Amount before;
  Amount after;
  /// The factor of growth that is put down to the machine's speed.
  double scale = 1;
  /// The growth beyond that, in weight.
  double delta = 0;
  /// The largest `delta` that noise explains.
  double margin = 0;
  bool is_real = false;
};

class NoiseModel {
 public:
  /// `selves` has every function's own samples. `tests` is how many changes will be judged that are large enough to
  /// matter: the more there are, the likelier one stands out by chance. `program` has the machine's factor.
  NoiseModel(std::span<const ObservedPair> selves, RunModel model, std::size_t tests, const Change& program);

  /// The factor that is taken out of each function's change: the typical function's, if that is near the machine's.
  [[nodiscard]] double scale() const { return scale_; }

  [[nodiscard]] Change judge_self(const ObservedPair& pair) const;
  /// Totals overlap and so have no median. The machine's factor comes from all the weight outside this total instead.
  [[nodiscard]] Change judge_total(const ObservedPair& pair) const;

 private:
  /// An estimate of the machine's factor, with the variance of its logarithm.
  struct Drift {
    double scale = 1;
    double variance = 0;
  };

  void estimate_inflation(std::span<const ObservedPair> selves, double typical_factor);
  [[nodiscard]] Drift drift_outside(const ObservedPair& pair) const;
  [[nodiscard]] double variance_of(const ObservedPair& pair) const;
  [[nodiscard]] Change judge(const ObservedPair& pair, bool against_the_rest) const;

  RunModel model_;
  Amount before_;
  Amount after_;
  double deviations_;
  double machine_factor_;
  /// How far from that the common factor may be. It is 1 once the typical function has changed by more.
  double largest_drift_ = 1;
  double scale_ = 1;
  double inflation_ = 1;
};

}  // namespace regprof
