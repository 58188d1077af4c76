#pragma once

#include "analysis/fields/flow/function_variables.h"
#include "analysis/fields/types/field_path.h"

namespace regprof::fields {

/// What values point at, just before one operation.
class Places {
 public:
  Places(ModuleData& data, const FunctionVariables& variables, OperationId at, const RegisterValues& registers)
      : data_(data), variables_(variables), at_(at), registers_(registers) {}

  /// The field of `size` bytes at `address`.
  [[nodiscard]] FieldPath field_at(const Value& address, std::int64_t size) const;
  /// The stack variable at an offset from the canonical frame address, and the offset in it. Null if there is none, or
  /// if variables that share the slot disagree.
  [[nodiscard]] std::pair<const FrameVariable*, std::int64_t> frame_variable_at(std::int64_t offset) const;

  /// What is true of a register that holds one or the other. It is `known` itself if that already covers `other`.
  [[nodiscard]] Value either(const Value& known, const Value& other) const;
  /// What is true of a register that the instructions give `flowed`, and DWARF `declared`.
  [[nodiscard]] Value both(const Value& flowed, const Value& declared) const;
  /// What is true of a register that holds two variables. Unknown if their types contradict each other.
  [[nodiscard]] Value both_declared(const Value& one, const Value& other) const;

 private:
  /// Whether the object that `inner` points into is part of that of `outer`.
  [[nodiscard]] bool encloses(const Value& outer, const Value& inner) const;
  [[nodiscard]] bool stay_in_one_array(const Value& known, const Value& other) const;

  ModuleData& data_;
  const FunctionVariables& variables_;
  OperationId at_;
  const RegisterValues& registers_;
};

}  // namespace regprof::fields
