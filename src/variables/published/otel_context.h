#pragma once

// OpenTelemetry's thread context (OTEP 4947). The thread-local `otel_thread_ctx_v1` points at a record with the trace
// and span ids and some attributes. An attribute's key is a number, which the process context (OTEP 4719) names.

#include <vector>

#include "base/os/target_memory.h"
#include "model/captured_value.h"
#include "variables/module_data.h"
#include "variables/read_program.h"

namespace regprof {

/// The sampled thread's record. None if no module has the variable.
[[nodiscard]] std::optional<TextPlace> otel_record_place(const PlacedModules& modules, ReadProgram& program);

/// Appends `trace_id`, `span_id`, and each attribute that `keys` names. False if an attribute's number is past them.
bool decode_otel_record(Bytes record, std::span<const std::string> keys, std::vector<CapturedValue>& values);

/// The attributes' names, from the process context whose header is at `header`. Empty if it cannot be read.
[[nodiscard]] std::vector<std::string> read_otel_keys(const TargetMemory& memory, Address header);

}  // namespace regprof
