#pragma once

// A recording keeps what the rules found: the frames as an ordinary callchain, and the rest in bytes at the end of
// the sample, which perf ignores. docs/file-format.md has the layout.

#include "attribute/surroundings.h"
#include "model/attribution.h"
#include "model/raw_sample.h"

namespace regprof {

/// Turns attributions back into samples.
class SampleStorer {
 public:
  /// `raw` with its corrections applied, for `stored`'s layout. The views are valid until the next call.
  [[nodiscard]] RawSample store(const RawSample& raw, const Attribution& attribution, const Event& stored,
                                std::optional<Abi> kernel_abi);

 private:
  std::vector<std::uint64_t> callchain_;
  std::vector<std::uint64_t> user_slots_;
  std::vector<std::uint64_t> intr_slots_;
  ByteBuffer tail_;
};

/// The reverse. False if the sample's findings are missing or damaged.
[[nodiscard]] bool restore_attribution(const RawSample& sample, const Surroundings& around, Attribution& result);

}  // namespace regprof
