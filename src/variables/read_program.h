#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "abi/register_set.h"
#include "base/address.h"
#include "variables/read_steps.h"
#include "variables/value_format.h"

namespace regprof {

/// The place of a step in its program.
enum class StepId : std::uint16_t {};

/// Where a text is. `length` is the most that it can have if it ends at a NUL.
struct TextPlace {
  StepId address{};
  StepId length{};
  bool ends_at_nul = false;
};

/// The steps that read some values, and the means to add more.
class ReadProgram {
 public:
  explicit ReadProgram(Abi abi) : abi_(&abi_info(abi)) {}

  [[nodiscard]] const AbiInfo& abi() const { return *abi_; }
  [[nodiscard]] std::span<const read_step> steps() const { return steps_; }
  [[nodiscard]] bool has(read_operation operation) const;
  [[nodiscard]] bool reads_memory() const { return has(READ_LOAD) || has(READ_EMIT_STRING) || has(READ_EMIT_BYTES); }
  /// Whether it is plain already that the step never has a value.
  [[nodiscard]] bool is_unknown(StepId step) const { return (*this)[step].operation == READ_UNKNOWN; }

  bool operator==(const ReadProgram& other) const;

  /// Throws UsageError past READ_MOST_STEPS.
  StepId add(read_step step);
  StepId unknown() { return add({READ_UNKNOWN}); }
  StepId constant(std::uint64_t value) { return add({.operation = READ_CONSTANT, .constant = value}); }
  StepId register_value(Register reg);
  StepId load(StepId address, std::uint64_t offset, std::uint64_t size);
  StepId load_pointer(StepId address, std::uint64_t offset = 0) { return load(address, offset, abi_->pointer_bytes); }
  StepId extend(StepId value, std::uint64_t bits, bool is_signed);
  StepId combine(read_operation operation, StepId left, StepId right, bool is_signed = false);
  StepId with(read_operation operation, StepId left, std::uint64_t right) {
    return combine(operation, left, constant(right));
  }
  /// `then` where `condition` is not zero, and `otherwise` where it is.
  StepId choose(StepId condition, StepId then, StepId otherwise);
  StepId emit(StepId number, std::uint64_t output = 0);
  StepId emit(TextPlace text, std::uint64_t output = 0);
  /// For the output that was added last.
  void number_output(std::uint64_t output) { steps_.back().constant = output; }

 private:
  [[nodiscard]] const read_step& operator[](StepId step) const { return steps_[static_cast<std::size_t>(step)]; }

  const AbiInfo* abi_;
  std::vector<read_step> steps_;
};

/// A program whose last step is its one output.
struct CompiledExpression {
  ReadProgram program;
  ValueFormat format;

  [[nodiscard]] static CompiledExpression never_known(Abi abi);
  [[nodiscard]] bool is_never_known() const { return program.steps().back().operation == READ_UNKNOWN; }
};

/// What a program that runs in user space can read.
struct FrameView {
  /// Null if there are none.
  const RegisterSet* registers = nullptr;
  std::optional<Address> frame_address;
  /// From an address to the end of the longest copy that holds it. Empty if none does.
  std::function<Bytes(Address)> memory;
};

struct VariableValue {
  std::string text;
  /// None for a text.
  std::optional<std::uint64_t> bits;
};

[[nodiscard]] std::optional<VariableValue> evaluate(const CompiledExpression& expression, const FrameView& frame);

/// The text at the start of `memory`, with at most one byte more than is kept. None if `memory` ends before it does.
[[nodiscard]] std::optional<Bytes> text_in(Bytes memory, std::uint64_t length, bool ends_at_nul);

}  // namespace regprof
