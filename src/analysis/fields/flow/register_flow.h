#pragma once

#include "analysis/fields/flow/places.h"

namespace regprof::fields {

/// The memory that an operation accesses.
struct AccessedPlace {
  Value::Base base = Value::Base::number;
  FieldPath path;
  /// The stack variable that it lies in, if any.
  const FrameVariable* variable = nullptr;
  /// For Base::image.
  ElfAddress address;
};

/// Follows the types of a function's registers, and calls `visit` for each operation that has a memory address.
void follow_registers(ModuleData& data, const FunctionCode& code, const FunctionVariables& variables,
                      std::span<const FrameRule> frame_rules, OperationId entry,
                      const std::function<void(OperationId, const AccessedPlace&)>& visit);

}  // namespace regprof::fields
