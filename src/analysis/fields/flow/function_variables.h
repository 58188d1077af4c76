#pragma once

#include "analysis/fields/code/function_code.h"
#include "analysis/fields/flow/value.h"
#include "analysis/fields/types/module_data.h"

namespace regprof::fields {

/// What DWARF says of one register at one operation.
struct RegisterVariable {
  Register reg = kNoRegister;
  /// Empty unless the register is the variable, or a part of it.
  std::string_view name;
  /// Not a pointer if the variable's type says nothing of any memory.
  Value value;
};

/// A variable on the stack, during the operations from `first` up to `end`.
struct FrameVariable {
  OperationId first = 0;
  OperationId end = 0;
  /// The register that `offset` is counted from, or kNoRegister for the canonical frame address.
  Register base = kNoRegister;
  std::int64_t offset = 0;
  const Shape* shape = nullptr;
  std::string_view name;
  /// As in "buffer in parse".
  const std::string* full_name = nullptr;
};

/// The canonical frame address is `reg + offset`.
struct FrameRule {
  Register reg = kNoRegister;
  std::int64_t offset = 0;

  auto operator<=>(const FrameRule&) const = default;
};

/// Where a function's variables are, those of its inlined calls included.
struct FunctionVariables {
  /// By OperationId, the outermost scope's first.
  std::vector<std::vector<RegisterVariable>> in_registers;
  std::vector<FrameVariable> in_frame;
};

/// `frame_rules` has one for each operation. Without a `function`, there are no variables.
[[nodiscard]] FunctionVariables read_function_variables(ModuleData& data, std::optional<Dwarf_Die> function,
                                                        const FunctionCode& code,
                                                        std::span<const FrameRule> frame_rules);

}  // namespace regprof::fields
