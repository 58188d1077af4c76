#pragma once

#include <span>
#include <vector>

#include "attribute/sample_context.h"
#include "model/raw_sample.h"

namespace regprof {

/// A recorded callchain, split by who ran. Each part is leaf first, and starts with a PC.
struct Callchain {
  std::vector<Frame> guest;
  /// The hypervisor's frames too.
  std::vector<Frame> kernel;
  std::vector<Frame> user;
};

/// Fills `chain` from the sample, reusing its memory.
void split_callchain(const RawSample& sample, const SampleContext& context, Callchain& chain);

/// The marker that puts `mode`'s frames in a callchain. None for an unknown mode.
[[nodiscard]] std::optional<std::uint64_t> context_marker(Mode mode);

}  // namespace regprof
