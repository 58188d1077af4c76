#pragma once

#include <vector>

#include "profile/profile.h"

namespace regprof {

/// Some of a profile's samples, by measure. Weights of different measures cannot be added, so each is judged alone.
class MeasureTally {
 public:
  /// `measure` is a position in `sampled_measures`.
  void add(std::size_t measure, Amount amount) {
    if (measure >= amounts_.size()) amounts_.resize(measure + 1);
    amounts_[measure] += amount;
    samples_ += amount.samples;
  }

  [[nodiscard]] Amount of(std::size_t measure) const {
    return measure < amounts_.size() ? amounts_[measure] : Amount{};
  }
  [[nodiscard]] std::uint64_t samples() const { return samples_; }

 private:
  std::vector<Amount> amounts_;
  std::uint64_t samples_ = 0;
};

}  // namespace regprof
