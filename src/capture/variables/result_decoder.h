#pragma once

#include "capture/variables/variable_planner.h"
#include "model/captured_value.h"
#include "model/sample_memory.h"

namespace regprof {

/// What the BPF program has read for one sample.
struct DecodedResults {
  std::uint64_t plan_number = 0;
  std::vector<CapturedValue> values;
  /// What its searches copied. The views point into the record.
  std::vector<MemoryRegion> memory;
  /// Empty if the thread has no OpenTelemetry context.
  Bytes otel_record;
};

/// `modules` give a text that is a constant, where its page was not in memory.
void decode_results(Bytes record, std::span<const PlannedOutput> outputs, const PlacedModules& modules,
                    DecodedResults& decoded);

}  // namespace regprof
