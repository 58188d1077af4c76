#include "analysis/fields/module_fields.h"

#include <dwarf.h>

#include "analysis/fields/flow/register_flow.h"
#include "elf/symbol_table.h"
#include "runtimes/runtime.h"
#include "symbols/dwarf/dwarf_unit.h"

namespace regprof::fields {

std::unique_ptr<ModuleFields> ModuleFields::open(const Module& module) {
  const bool has_file = module.kind() == ModuleKind::file || module.kind() == ModuleKind::vdso;
  const ElfFile* elf = has_file ? module.elf() : nullptr;
  const bool is_supported = elf != nullptr && (elf->abi() == Abi::x86_64 || elf->abi() == Abi::arm64) &&
                            elf->is_64_bit() && elf->byte_order() == std::endian::little;
  return is_supported ? std::make_unique<ModuleFields>(module) : nullptr;
}

ModuleFields::ModuleFields(const Module& module)
    : data_(module), tables_(unwind::UnwindTables::of(module, unwind_rules())) {}

std::optional<Range<ElfAddress>> ModuleFields::extent_at(ElfAddress address) {
  const Symbol* symbol = data_.module().symbols().find(address);
  if (symbol != nullptr && symbol->has_size) return symbol->range;
  return tables_ ? tables_->function_range(address) : std::nullopt;
}

/// Without DWARF nothing lists a function's cold part, from which jumps come back. So all that it jumps to is taken in.
std::vector<Range<ElfAddress>> ModuleFields::parts_by_jumps(Range<ElfAddress> own) {
  std::vector<Range<ElfAddress>> parts{own};
  const FunctionCode code = read_function_code(data_.image(), parts, [](ElfAddress) { return false; });
  for (const Operation& operation : code.operations) {
    if (!operation.target || operation.flow == Flow::call || own.contains(*operation.target)) continue;
    const bool is_tail_call = operation.flow == Flow::jump && frame_rule_at(operation.address).offset <= 8;
    const std::optional<Range<ElfAddress>> other = is_tail_call ? std::nullopt : extent_at(*operation.target);
    if (other && std::ranges::count(parts, *other) == 0) parts.push_back(*other);
  }
  return parts;
}

FrameRule ModuleFields::frame_rule_at(ElfAddress address) {
  auto match = tables_ ? tables_->find(address, steps_) : std::nullopt;
  if (!match && tables_) match = tables_->find_in_debug_file(address, steps_);
  if (!match || match->step == nullptr || match->step->cfa.kind != unwind::Rule::Kind::register_plus) return {};
  return {match->step->cfa.source, match->step->cfa.operand};
}

Access ModuleFields::named(const FieldPath& path) {
  return {Charge::field, *data_.keep(path.name), {path.enclosures.begin(), path.enclosures.end()}};
}

FunctionFields ModuleFields::analyse(std::optional<Dwarf_Die> die, std::span<const Range<ElfAddress>> parts) {
  const AbiInfo& abi = abi_info(data_.image().elf().abi().value());
  const FrameRule at_entry{abi.sp, abi.link_register ? 0 : 8};
  const auto has_frame = [&](ElfAddress address) { return frame_rule_at(address) != at_entry; };
  FunctionFields function{read_function_code(data_.image(), parts, has_frame)};
  const FunctionCode& code = function.code;
  if (code.operations.empty()) return function;

  std::vector<FrameRule> rules;
  rules.reserve(code.operations.size());
  for (const Operation& operation : code.operations) rules.push_back(frame_rule_at(operation.address));
  const FunctionVariables variables = read_function_variables(data_, die, code, rules);
  function.has_debug_info = !variables.in_frame.empty();
  for (const std::vector<RegisterVariable>& in_registers : variables.in_registers) {
    auto& names = function.variables.emplace_back();
    for (const RegisterVariable& variable : in_registers) {
      if (!variable.name.empty()) names.emplace_back(variable.reg, variable.name);
    }
    function.has_debug_info |= !in_registers.empty();
  }

  const Charge untyped = function.has_debug_info ? Charge::untyped_address : Charge::no_debug_info;
  for (const Operation& operation : code.operations) {
    function.accesses.push_back({operation.memory ? untyped : Charge::no_access});
  }
  const auto describe = [&](OperationId id, const AccessedPlace& place) {
    Access& access = function.accesses[id];
    const bool is_local_scalar =
        place.base == Value::Base::frame && !place.path.names_member && place.path.arrays.empty();
    if (place.path.is_found && !place.path.name.empty() && !is_local_scalar) {
      access = named(place.path);
    } else if (place.base == Value::Base::frame) {
      access = {Charge::stack, place.path.is_found && place.variable != nullptr ? place.variable->name : ""};
    } else if (place.base == Value::Base::image && data_.is_constant(place.address) &&
               !code.operations[id].memory->writes && !data_.global_at(place.address)) {
      access = {Charge::constant};
    }
  };
  follow_registers(data_, code, variables, rules, code.find(parts.front().start).value_or(0), describe);
  return function;
}

std::optional<ModuleFields::Instruction> ModuleFields::instruction_at(ElfAddress address) {
  const auto [entry, is_new] = instructions_.try_emplace(address);
  if (!is_new) return entry->second;
  std::optional<Dwarf_Die> die;
  std::vector<Range<ElfAddress>> parts;
  if (const auto scopes = data_.info() != nullptr ? data_.info()->scopes_at(address) : std::vector<Dwarf_Die>{};
      !scopes.empty()) {
    for_each_range(*(die = scopes.front()), nullptr, [&](Range<ElfAddress> range) { parts.push_back(range); });
  } else if (const auto extent = extent_at(address)) {
    parts = {*extent};
  }
  if (parts.empty()) return std::nullopt;
  auto function = functions_.find(parts.front().start);
  if (function == functions_.end()) {
    if (!die) parts = parts_by_jumps(parts.front());
    function = functions_.emplace(parts.front().start, analyse(die, parts)).first;
  }
  if (const auto id = function->second.code.find(address)) entry->second = {&function->second, *id};
  return entry->second;
}

std::optional<Access> ModuleFields::global_access(ElfAddress address, std::uint32_t size) {
  const std::optional<PlacedVariable> global = data_.global_at(address);
  if (!global) return std::nullopt;
  const FieldPath path = find_field_in_variable(*global->shape, global->name, {global->offset, 0, std::max(size, 1U)});
  return path.is_found ? std::optional(named(path)) : std::nullopt;
}

}  // namespace regprof::fields
