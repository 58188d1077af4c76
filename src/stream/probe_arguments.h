#pragma once

#include <absl/container/flat_hash_map.h>

#include "elf/usdt_probes.h"
#include "model/sample.h"

namespace regprof {

/// Reads the arguments of a USDT probe from a sample's registers and its copy of the stack. The recording keeps their
/// values, so that it needs neither the binary nor the stack later.
class ProbeArgumentReader {
 public:
  /// Sets `sample.probe_arguments`, for a sample of a probe's event that has its frames.
  void read(Sample& sample);
  /// For a module that is about to be evicted.
  void forget(const Module& module) { sites_.erase(&module); }

 private:
  using Sites = absl::flat_hash_map<std::uint64_t, std::vector<UsdtArgument>>;

  /// Null if the frame is at no probe.
  const std::vector<UsdtArgument>* arguments_at(const Frame& frame);

  /// The inner keys are offsets in the file.
  absl::flat_hash_map<const Module*, Sites> sites_;
};

}  // namespace regprof
