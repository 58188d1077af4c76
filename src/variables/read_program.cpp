#include "variables/read_program.h"

#include <algorithm>

#include "regprof/error.h"

namespace regprof {
namespace {

read_value known_if(std::optional<std::uint64_t> value) { return {value.value_or(0), value.has_value()}; }

read_value run_step(const read_step& step, std::span<const read_value> earlier, const FrameView& frame) {
  if (step.operation == READ_CONSTANT) return {step.constant, 1};
  if (step.operation == READ_REGISTER && frame.registers != nullptr) return known_if(frame.registers->get(step.size));
  if (step.operation == READ_FRAME_ADDRESS && frame.frame_address) return {frame.frame_address->value, 1};
  if (step.operation < READ_LOAD) return {};
  const read_value left = earlier[step.left];
  if (step.operation == READ_EXTEND) return {extend_bits(left.bits, step.size, step.is_signed), left.is_known};
  if (step.operation != READ_LOAD) return combine_values(step.operation, left, earlier[step.right], step.is_signed);

  const Bytes bytes = left.is_known != 0 ? frame.memory({left.bits + step.constant}) : Bytes{};
  if (bytes.size() < step.size) return {};
  // Every ABI that has a register table is little-endian.
  std::uint64_t value = 0;
  for (std::size_t i = step.size; i-- > 0;) value = value << 8 | std::to_integer<std::uint64_t>(bytes[i]);
  return {value, 1};
}

}  // namespace

bool ReadProgram::has(read_operation operation) const {
  return std::ranges::count(steps_, operation, &read_step::operation) != 0;
}

bool ReadProgram::operator==(const ReadProgram& other) const {
  return std::ranges::equal(std::as_bytes(steps()), std::as_bytes(other.steps()));
}

StepId ReadProgram::add(read_step step) {
  const auto lacks = [&](std::uint16_t input) { return is_unknown(StepId{input}); };
  const bool lacks_left = step.operation >= READ_LOAD && lacks(step.left);
  const bool lacks_right = step.operation >= READ_EMIT_STRING && lacks(step.right);
  const bool can_do_without_right = step.operation == READ_LOGICAL_AND || step.operation == READ_LOGICAL_OR;
  if (step.operation == READ_EITHER ? lacks_left && lacks_right : lacks_left || (lacks_right && !can_do_without_right))
    step = {READ_UNKNOWN};
  if (steps_.size() == READ_MOST_STEPS) throw UsageError("the variables take too many steps to read", "Simplify them.");
  steps_.push_back(step);
  return static_cast<StepId>(steps_.size() - 1);
}

StepId ReadProgram::register_value(Register reg) {
  const StepId slot = add({.operation = READ_REGISTER, .size = reg, .constant = abi_->registers[reg].perf_slot});
  return extend(slot, std::uint64_t{8} * abi_->pointer_bytes, false);
}

StepId ReadProgram::load(StepId address, std::uint64_t offset, std::uint64_t size) {
  if (size == 0 || size > sizeof(std::uint64_t)) return unknown();
  return add({READ_LOAD, static_cast<std::uint8_t>(size), 0, static_cast<std::uint16_t>(address), 0, offset});
}

StepId ReadProgram::extend(StepId value, std::uint64_t bits, bool is_signed) {
  if (bits >= 64) return value;
  return add({READ_EXTEND, static_cast<std::uint8_t>(bits), is_signed, static_cast<std::uint16_t>(value)});
}

StepId ReadProgram::combine(read_operation operation, StepId left, StepId right, bool is_signed) {
  return add({static_cast<std::uint8_t>(operation), 0, is_signed, static_cast<std::uint16_t>(left),
              static_cast<std::uint16_t>(right)});
}

StepId ReadProgram::choose(StepId condition, StepId then, StepId otherwise) {
  const StepId first = combine(READ_IF, condition, then);
  return combine(READ_EITHER, first, combine(READ_IF, with(READ_EQUAL, condition, 0), otherwise));
}

StepId ReadProgram::emit(StepId number, std::uint64_t output) {
  return add({READ_EMIT_NUMBER, 0, 0, static_cast<std::uint16_t>(number), 0, output});
}

StepId ReadProgram::emit(TextPlace text, std::uint64_t output) {
  return add({static_cast<std::uint8_t>(text.ends_at_nul ? READ_EMIT_STRING : READ_EMIT_BYTES), 0, 0,
              static_cast<std::uint16_t>(text.address), static_cast<std::uint16_t>(text.length), output});
}

CompiledExpression CompiledExpression::never_known(Abi abi) {
  CompiledExpression expression{ReadProgram(abi), {}};
  expression.program.unknown();
  return expression;
}

std::optional<Bytes> text_in(Bytes memory, std::uint64_t length, bool ends_at_nul) {
  const std::size_t wanted = std::min<std::uint64_t>(length, READ_TEXT_BYTES + 1);
  const Bytes held = memory.first(std::min(wanted, memory.size()));
  const std::size_t nul = ends_at_nul ? text_of(held).find('\0') : std::string_view::npos;
  if (nul != std::string_view::npos) return held.first(nul);
  return held.size() == wanted ? std::optional(held) : std::nullopt;
}

std::optional<VariableValue> evaluate(const CompiledExpression& expression, const FrameView& frame) {
  if (expression.is_never_known()) return std::nullopt;
  const std::span<const read_step> steps = expression.program.steps();
  std::vector<read_value> values;
  for (const read_step& step : steps.first(steps.size() - 1)) values.push_back(run_step(step, values, frame));

  const read_step& output = steps.back();
  const read_value left = values[output.left];
  if (left.is_known == 0) return std::nullopt;
  if (output.operation == READ_EMIT_NUMBER) return VariableValue{expression.format.spell(left.bits), left.bits};
  const read_value length = values[output.right];
  if (length.is_known == 0) return std::nullopt;
  const auto text = text_in(frame.memory({left.bits}), length.bits, output.operation == READ_EMIT_STRING);
  return text ? std::optional(VariableValue{spell_text(*text), std::nullopt}) : std::nullopt;
}

}  // namespace regprof
