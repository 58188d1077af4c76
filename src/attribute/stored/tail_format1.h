#pragma once

#include "attribute/sample_context.h"
#include "model/attribution.h"
#include "model/raw_sample.h"

namespace regprof {

/// Reads the tail that format 1 wrote, whose fields have a fixed order and no tags. False if it is damaged.
[[nodiscard]] bool read_format1_tail(const RawSample& sample, const SampleContext& context, Attribution& result);

}  // namespace regprof
