#pragma once

// The terms of an expression that --returns gives a value.

#include <optional>
#include <string_view>

#include "query/operand.h"

namespace regprof {

enum class CallField : std::uint8_t { duration, result, returned };

[[nodiscard]] std::optional<CallField> call_field_named(std::string_view name);

[[nodiscard]] Evaluation read_call_field(CallField field, const Sample& sample);
/// Why `sample` has no value for it, and what to do instead.
[[nodiscard]] Error explain_call_field(CallField field, Unknown why, const Sample& sample);

}  // namespace regprof
