#pragma once

#include "profile/profile.h"
#include "regprof/error.h"

namespace regprof {

/// Sums of weights saturate, but those of samples do not, as no recording has enough. A file can claim any number.
class SampleLimit {
 public:
  /// Returns `samples`, or throws Error once they are too many in all.
  std::uint64_t admit(std::uint64_t samples) {
    constexpr std::uint64_t kMostSamples = std::uint64_t{1} << 53;
    total_ = saturating_sum(total_, samples);
    if (total_ > kMostSamples) throw Error("its counts add up to more than 2^53 samples", "Scale them down.");
    return samples;
  }

 private:
  std::uint64_t total_ = 0;
};

}  // namespace regprof
