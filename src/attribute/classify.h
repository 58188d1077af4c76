#pragma once

#include "attribute/sample_context.h"
#include "model/attribution.h"
#include "model/raw_sample.h"

namespace regprof {

/// Whether the IP comes from the PMU's own record, and so from before the interrupt.
[[nodiscard]] bool is_precise(const RawSample& sample, const perf_event_attr& attr);

/// The first half of the rules: who earned the sample, and which registers are theirs. It sets all but the stack. A
/// skidded sample has no IP yet, as that is the leaf of its user stack.
void classify(const RawSample& sample, const SampleContext& context, Attribution& result);

/// One end of a branch record. The hardware gives no mode for it, so its address decides.
[[nodiscard]] Frame classify_branch_end(Address address, Mode sample_mode, const SampleContext& context);

}  // namespace regprof
