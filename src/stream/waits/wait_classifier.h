#pragma once

#include <string>
#include <vector>

#include "model/sample.h"
#include "symbols/wait_functions.h"

namespace regprof {

struct WaitCause {
  WaitReason reason = WaitReason::other;
  /// For a lock: its name, or else its address. Empty if neither is known.
  std::string lock{};
  bool is_futex = false;
};

/// Tells why a thread waited, by the functions on its stack. It serves one stream.
class WaitClassifier {
 public:
  [[nodiscard]] WaitCause classify(const Sample& wait);

 private:
  [[nodiscard]] const WaitClue* clue_in(const Location& location, Mode mode);
  [[nodiscard]] WaitClue clue_in_kernel(const Sample& wait);
  [[nodiscard]] WaitClue clue_above_futex(const Sample& wait);

  /// By Location::id.
  std::vector<std::optional<const WaitClue*>> clues_;
};

}  // namespace regprof
