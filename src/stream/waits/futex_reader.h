#pragma once

#include <absl/container/flat_hash_map.h>

#include "model/sample.h"
#include "symbols/data/variable_names.h"

namespace regprof {

/// Finds the futex word of a live wait or wake-up in its registers, which no file keeps, and names it while its binary
/// is at hand.
class FutexReader {
 public:
  /// None for other samples, and if the registers cannot be those of such a call.
  [[nodiscard]] std::optional<FutexWord> read(const Sample& sample);

  /// An address can mean another variable once a mapping has changed.
  void forget_addresses() { names_.clear(); }
  void forget(const Module& module) { variables_.forget(module); }

 private:
  VariableNames variables_;
  /// By pid and address.
  absl::flat_hash_map<std::pair<std::uint32_t, std::uint64_t>, std::string> names_;
};

}  // namespace regprof
