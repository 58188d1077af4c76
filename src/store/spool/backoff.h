#pragma once

#include <absl/random/random.h>

#include <algorithm>
#include <chrono>

namespace regprof::store {

/// Pauses that double up to a minute. Each is shortened by up to half at random, so that a fleet does not come back to
/// a restarted server all at once.
class Backoff {
 public:
  using Duration = std::chrono::milliseconds;
  static constexpr Duration kFirst{250};
  static constexpr Duration kLongest{60'000};
  /// Bounds what a server can ask for.
  static constexpr Duration kLongestAsked{3'600'000};

  /// `asked` is the server's Retry-After.
  [[nodiscard]] Duration next(std::chrono::seconds asked = {}) {
    const Duration pause(absl::Uniform(random_, ceiling_.count() / 2, ceiling_.count()));
    ceiling_ = std::min(2 * ceiling_, kLongest);
    return std::max<Duration>(pause, std::min(asked, std::chrono::duration_cast<std::chrono::seconds>(kLongestAsked)));
  }

  void reset() { ceiling_ = kFirst; }

 private:
  absl::BitGen random_;
  Duration ceiling_ = kFirst;
};

}  // namespace regprof::store
