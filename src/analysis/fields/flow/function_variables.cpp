#include "analysis/fields/flow/function_variables.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <map>

#include "analysis/fields/types/field_path.h"
#include "symbols/dwarf/dwarf_unit.h"

namespace regprof::fields {
namespace {

using Expression = std::span<const Dwarf_Op>;

class VariableReader {
 public:
  VariableReader(ModuleData& data, const FunctionCode& code, FunctionVariables& result)
      : data_(data), code_(code), result_(result), abi_(abi_info(data.image().elf().abi().value())) {}

  void read(Dwarf_Die function, std::span<const FrameRule> frame_rules) {
    find_settled_frame(frame_rules);
    Dwarf_Attribute attribute;
    Dwarf_Op* base = nullptr;
    std::size_t count = 0;
    if (dwarf_getlocation(dwarf_attr(&function, DW_AT_frame_base, &attribute), &base, &count) == 0 && count == 1) {
      if (base->atom == DW_OP_call_frame_cfa) frame_base_ = kNoRegister;
      if (base->atom >= DW_OP_reg0 && base->atom <= DW_OP_reg31) frame_base_ = base->atom - DW_OP_reg0;
    }
    read_lines(function);
    read_scope(function, "", 0);
  }

 private:
  struct Variable {
    const Shape* shape;
    std::string_view name;
    std::string_view function;
    /// Zero for a parameter.
    std::uint32_t line;
  };
  struct Span {
    OperationId first;
    OperationId end;
  };

  /// Clang places variables from the stack pointer as it is in the function's body, also while arguments are pushed.
  void find_settled_frame(std::span<const FrameRule> rules) {
    std::map<FrameRule, std::size_t> uses;
    for (OperationId id = 0; id < rules.size(); ++id) {
      const Operation& operation = code_.operations[id];
      const auto is_from_frame = [&](const Sum& sum) {
        return sum.terms[0].reg == abi_.sp || (sum.terms[0].reg == rules[id].reg && rules[id].reg != kNoRegister);
      };
      const bool uses_frame =
          (operation.memory && operation.memory->address && is_from_frame(*operation.memory->address)) ||
          (!operation.assignments.empty() && is_from_frame(operation.assignments.front().value));
      if (uses_frame && !operation.changes(abi_.sp)) ++uses[rules[id]];
    }
    const auto most = std::ranges::max_element(uses, {}, [](const auto& entry) { return entry.second; });
    if (most != uses.end()) settled_ = most->first;
  }

  void read_lines(Dwarf_Die function) {
    Dwarf_Die unit;
    lines_.resize(code_.operations.size());
    if (dwarf_diecu(&function, &unit, nullptr, nullptr) == nullptr) return;
    for (OperationId id = 0; id < lines_.size(); ++id) {
      int line = 0;
      dwarf_lineno(dwarf_getsrc_die(&unit, code_.operations[id].address.value), &line);
      lines_[id] = static_cast<std::uint32_t>(line);
    }
  }

  /// A variable's scope is its whole block, but before its declaration its stack slot can hold a temporary.
  void add_frame_variable(FrameVariable variable, std::uint32_t declaration_line) {
    const auto is_declared = [&](OperationId id) { return lines_[id] == 0 || lines_[id] >= declaration_line; };
    for (const OperationId end = variable.end; variable.first < end && entries_ < kMostEntries; ++entries_) {
      while (variable.first < end && !is_declared(variable.first)) ++variable.first;
      for (variable.end = variable.first; variable.end < end && is_declared(variable.end);) ++variable.end;
      if (variable.first < variable.end) result_.in_frame.push_back(variable);
      variable.first = variable.end;
    }
  }

  [[nodiscard]] Span span_of(Range<ElfAddress> range) const {
    const auto id_at = [&](ElfAddress address) {
      return static_cast<OperationId>(std::ranges::lower_bound(code_.operations, address, {}, &Operation::address) -
                                      code_.operations.begin());
    };
    return {id_at(range.start), id_at(range.end)};
  }

  void read_scope(Dwarf_Die scope, std::string_view function, int depth) {
    if (dwarf_tag(&scope) != DW_TAG_lexical_block) function = text_attribute(scope, DW_AT_name);
    std::vector<Span> spans;
    for_each_range(scope, nullptr, [&](Range<ElfAddress> range) { spans.push_back(span_of(range)); });
    for (const LocalVariable& variable : DataInfo::variables_of(scope)) read_variable(variable, function, spans);
    const auto in_frame = std::exchange(unplaced_, {});
    for_each_child(scope, [&](Dwarf_Die child) {
      const int tag = dwarf_tag(&child);
      const bool is_scope = tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
      // Damaged DWARF can make one entry the child of many.
      if (is_scope && depth < limits::kDwarfDepth && ++scopes_ < kMostScopes) read_scope(child, function, depth + 1);
    });
    for (const auto& [variable, line] : in_frame) add_frame_variable(variable, line);
    if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) return;
    const auto call_line = static_cast<std::uint32_t>(number_attribute(scope, DW_AT_call_line).value_or(0));
    for (const Span span : spans) {
      for (OperationId id = span.first; id < span.end; ++id) lines_[id] = call_line;
    }
  }

  void read_variable(LocalVariable local, std::string_view function, std::span<const Span> scope) {
    Dwarf_Attribute location;
    if (dwarf_attr(&local.die, DW_AT_location, &location) == nullptr) return;
    int line = 0;
    if (!local.is_parameter()) dwarf_decl_line(&local.die, &line);
    const Variable variable{&data_.shapes().of(local.type()), local.name(), function, static_cast<std::uint32_t>(line)};
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    for (std::ptrdiff_t next = 0;
         (next = dwarf_getlocations(&location, next, &base, &start, &end, &operations, &count)) > 0;) {
      const Span own = span_of({{start}, {end}});
      const bool holds_in_whole_scope = start == 0 && end == UINT64_MAX;
      for (const Span span : holds_in_whole_scope ? scope : std::span(&own, 1)) {
        if (span.first < span.end) add_pieces(variable, {operations, count}, span);
      }
    }
  }

  void add_pieces(const Variable& variable, Expression expression, Span span) {
    const auto is_piece = [](const Dwarf_Op& op) { return op.atom == DW_OP_piece || op.atom == DW_OP_bit_piece; };
    if (std::ranges::none_of(expression, is_piece)) return add_place(variable, expression, span, std::nullopt);
    std::int64_t offset = 0;
    for (auto piece = expression.begin(); (piece = std::ranges::find_if(expression, is_piece)) != expression.end();) {
      if (piece->atom != DW_OP_piece) return;
      if (piece->number == 8) add_place(variable, {expression.begin(), piece}, span, offset);
      offset = wrapping_sum(offset, static_cast<std::int64_t>(piece->number));
      expression = {piece + 1, expression.end()};
    }
  }

  [[nodiscard]] const std::string* full_name(const Variable& variable, std::string_view prefix = "") const {
    if (variable.name.empty()) return nullptr;
    const std::string_view function = variable.function.substr(0, variable.function.find('<', 1));
    return data_.keep(fmt::format("{}{} in {}", prefix, variable.name, function));
  }

  /// `piece` is the offset of the eight bytes of the variable that are in this place, if not all of it is.
  void add_place(const Variable& variable, Expression place, Span span, std::optional<std::int64_t> piece) {
    if (place.empty() || place.size() > 2) return;
    const unsigned first = place.front().atom;
    const unsigned then = place.size() == 2 ? place.back().atom : 0;
    const auto offset = static_cast<std::int64_t>(place.front().number);
    const bool is_word = piece || variable.shape->size == 8;
    const Shape* pointer =
        is_word ? find_field_in_variable(*variable.shape, "", {piece.value_or(0), 0, 8}).pointer : nullptr;
    const auto as_pointer = [&](std::int64_t excess) {
      return pointer != nullptr ? Value::pointer_to(data_.shapes().pointee(*pointer), full_name(variable, "*"), excess)
                                : Value{};
    };
    if (first >= DW_OP_reg0 && first <= DW_OP_reg31 && then == 0) {
      return add_register({static_cast<Register>(first - DW_OP_reg0), variable.name, as_pointer(0)}, span);
    }
    const bool is_relative = first >= DW_OP_breg0 && first <= DW_OP_breg31;
    if (!is_relative && (first != DW_OP_fbreg || !frame_base_)) return;
    const Register reg = is_relative ? static_cast<Register>(first - DW_OP_breg0) : *frame_base_;
    const std::int64_t excess = wrapping_product(offset, -1);
    if (is_relative && reg != abi_.sp && reg != settled_.reg) {
      if (then == DW_OP_stack_value && pointer != nullptr) add_register({reg, "", as_pointer(excess)}, span);
      if (then == 0 && !piece && variable.shape->has_fields()) {
        add_register({reg, "", Value::pointer_to(*variable.shape, full_name(variable), excess)}, span);
      }
      return;
    }
    const Shape* shape = piece ? pointer : variable.shape;
    if (then == DW_OP_deref && !piece) shape = &data_.shapes().of(variable.shape->type.pointer(8));
    if (shape == nullptr || (then != 0 && (then != DW_OP_deref || piece))) return;
    const bool is_settled = reg != kNoRegister && reg == settled_.reg;
    unplaced_.emplace_back(FrameVariable{span.first, span.end, is_settled ? kNoRegister : reg,
                                         is_settled ? wrapping_difference(offset, settled_.offset) : offset, shape,
                                         variable.name, full_name(variable)},
                           variable.line);
  }

  void add_register(const RegisterVariable& variable, Span span) {
    // The numbers after the general registers are those of the vector registers.
    if (variable.reg >= abi_.pc || variable.reg == abi_.sp) return;
    for (OperationId id = span.first; id < span.end && entries_ < kMostEntries; ++id, ++entries_) {
      result_.in_registers[id].push_back(variable);
    }
  }

  static constexpr std::size_t kMostScopes = 1 << 17;
  static constexpr std::size_t kMostEntries = 1 << 22;

  ModuleData& data_;
  const FunctionCode& code_;
  FunctionVariables& result_;
  const AbiInfo& abi_;
  /// What DW_OP_fbreg counts from, as in FrameVariable::base.
  std::optional<Register> frame_base_;
  FrameRule settled_;
  /// By OperationId: its source line, or that of the inlined call that holds it once that call has been read.
  std::vector<std::uint32_t> lines_;
  /// The stack variables of the scope that is being read, each with the line of its declaration.
  std::vector<std::pair<FrameVariable, std::uint32_t>> unplaced_;
  std::size_t scopes_ = 0;
  std::size_t entries_ = 0;
};

}  // namespace

FunctionVariables read_function_variables(ModuleData& data, std::optional<Dwarf_Die> function, const FunctionCode& code,
                                          std::span<const FrameRule> frame_rules) {
  FunctionVariables variables;
  variables.in_registers.resize(code.operations.size());
  if (function) VariableReader(data, code, variables).read(*function, frame_rules);
  return variables;
}

}  // namespace regprof::fields
