#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/sample.h"

namespace regprof {

/// Gives each wait the thread and the stack of its waker, or of its lock's holder.
class WakerView {
 public:
  /// Null unless the sample is a wait that a thread ended. The last slice of a long wait gets the time of all its
  /// slices. It is valid until the next call.
  [[nodiscard]] const Sample* of(const Sample& sample);

 private:
  struct Slices {
    std::uint64_t end_ns = 0;
    std::uint64_t waited_ns = 0;
  };

  /// By tid.
  absl::flat_hash_map<std::uint32_t, Slices> slices_;
  Sample view_;
};

}  // namespace regprof
