#include "variables/compile/calling_convention.h"

#include <dwarf.h>

#include <algorithm>

#include "runtimes/runtime.h"
#include "symbols/demangle/demangle.h"
#include "unwind/arch/x86/register_arguments.h"
#include "variables/compile/global_place.h"

namespace regprof {
namespace {

constexpr std::uint64_t kLargestInRegisters = 16;
constexpr int kMostMemberDepth = 16;

std::vector<LocalVariable> parameters_of(Dwarf_Die function) {
  std::vector<LocalVariable> parameters = DataInfo::variables_of(function);
  std::erase_if(parameters, [](const LocalVariable& variable) { return !variable.is_parameter(); });
  return parameters;
}

/// The entry that lists the parameters in the order of the source.
Dwarf_Die abstract_entry(Dwarf_Die die) {
  if (dwarf_hasattr(&die, DW_AT_abstract_origin) != 0) step_to_origin(die);
  return die;
}

/// A compiler may pass a static function's arguments in any way, since it sees all of the callers.
bool follows_abi(const FunctionScope& scope, const AbiInfo& abi) {
  const ModuleData& data = *scope.module.data;
  const Symbol* symbol = data.module().symbols().find(scope.address);
  if (symbol == nullptr) return true;
  if (symbol->range.start != scope.address) return false;
  const Runtime* runtime = runtime_that_compiled(&data.elf(), *symbol);
  if (runtime != nullptr && runtime->explain_arguments(abi.abi)) return false;
  if (!symbol->is_local) return true;
  if (without_clone_suffix(symbol->name) != symbol->name) return false;
  const FileOffset entry = data.elf().offset_of(scope.address).value_or(FileOffset{});
  if (abi.abi == Abi::x86_32 && unwind::reads_register_arguments({&abi, data.elf().bytes()}, entry.value)) return false;
  return !scope.copy || std::ranges::all_of(parameters_of(scope.copy->die), [](LocalVariable parameter) {
    return dwarf_hasattr(&parameter.die, DW_AT_location) != 0;
  });
}

bool has_only_integers(const DataType& type, int depth) {
  if (type.kind() == TypeKind::floating || type.kind() == TypeKind::nothing || depth == kMostMemberDepth) return false;
  if (type.kind() == TypeKind::array) return has_only_integers(type.target(), depth + 1);
  const std::vector<DataMember> members = type.members();
  const auto is_integer = [&](const DataMember& member) {
    const bool is_aligned = member.type.is_record() || member.bit_size != 0 || member.type.kind() == TypeKind::array ||
                            member.offset % std::max<std::uint64_t>(member.type.size().value_or(1), 1) == 0;
    return is_aligned && has_only_integers(member.type, depth + 1);
  };
  return !type.is_record() || (!members.empty() && std::ranges::all_of(members, is_integer));
}

/// A class with a destructor or a copy constructor is passed by its address, and GCC does not say which those are.
bool may_be_passed_by_address(const DataType& type, int depth) {
  const std::optional<Dwarf_Die> die = type.is_record() ? type.die() : std::nullopt;
  if (!die) return false;
  if (const auto convention = number_attribute(*die, DW_AT_calling_convention))
    return convention != DW_CC_pass_by_value;
  bool has_functions = !type.is_complete() || depth == kMostMemberDepth;
  for_each_child(*die, [&](Dwarf_Die child) { has_functions |= dwarf_tag(&child) == DW_TAG_subprogram; });
  return has_functions || std::ranges::any_of(type.members(), [&](const DataMember& member) {
           return may_be_passed_by_address(member.type, depth + 1);
         });
}

/// Clang says itself how a class is passed, which an attribute can change.
bool has_own_destructor(const DataType& type) {
  const std::optional<Dwarf_Die> die = type.is_record() ? type.die() : std::nullopt;
  if (!die) return false;
  if (const auto convention = number_attribute(*die, DW_AT_calling_convention))
    return convention == DW_CC_pass_by_reference;
  bool has_one = false;
  for_each_child(*die, [&](Dwarf_Die child) {
    has_one |= text_attribute(child, DW_AT_name).starts_with('~') && dwarf_hasattr(&child, DW_AT_defaulted) == 0;
  });
  return has_one;
}

class ArgumentRegisters {
 public:
  ArgumentRegisters(const FunctionScope& scope, Dwarf_Die function, const AbiInfo& abi)
      : scope_(scope), abi_(abi), copies_(parameters_of(function)) {
    Dwarf_Die unit;
    is_rust_ = dwarf_diecu(&function, &unit, nullptr, nullptr) != nullptr && dwarf_srclang(&unit) == DW_LANG_Rust;
  }

  /// How many the address of the result takes, before the first parameter. None where that is in doubt.
  [[nodiscard]] std::optional<std::size_t> for_result(const DataType& type) const {
    if (!type.is_record() && type.kind() != TypeKind::array) return 0;
    // arm64 has a register apart for it.
    if (abi_.abi == Abi::arm64) return 0;
    if (!type.is_complete()) return std::nullopt;
    if (type.size() > kLargestInRegisters && !is_rust_) return 1;
    return is_rust_ || may_be_passed_by_address(type, 0) ? std::nullopt : std::optional<std::size_t>(0);
  }

  /// The same for a parameter.
  [[nodiscard]] std::optional<std::size_t> for_parameter(const LocalVariable& parameter) const {
    const DataType type = parameter.type();
    const std::uint64_t size = type.size().value_or(type.kind() == TypeKind::pointer ? 8 : 0);
    if (type.kind() == TypeKind::floating) return 0;
    if (is_passed_by_address(parameter)) return 1;
    if (!type.is_record())
      return has_only_integers(type, 0) && size <= 8 && type.kind() != TypeKind::array ? std::optional<std::size_t>(1)
                                                                                       : std::nullopt;
    // Of Rust's own ways, only that of a slice or a &str is sure.
    if (is_rust_) return type.name().starts_with('&') ? std::optional<std::size_t>(2) : std::nullopt;
    const bool is_plain = !may_be_passed_by_address(type, 0) || type.name().starts_with("basic_string_view<");
    if (!is_plain || size > kLargestInRegisters || !has_only_integers(type, 0)) return std::nullopt;
    return (size + 7) / 8;
  }

  /// Unoptimised, its place in the frame then holds its address.
  [[nodiscard]] bool is_passed_by_address(const LocalVariable& parameter) const {
    return has_own_destructor(parameter.type()) || std::ranges::any_of(copies_, [&](const LocalVariable& copy) {
             const std::span<const Dwarf_Op> location = copy.location_at(scope_.address);
             return abstract_entry(copy.die).addr == parameter.die.addr && location.size() == 2 &&
                    location.back().atom == DW_OP_deref;
           });
  }

 private:
  const FunctionScope& scope_;
  const AbiInfo& abi_;
  std::vector<LocalVariable> copies_;
  bool is_rust_ = false;
};

Place place_of_probe_argument(const UsdtArgument& argument, const PlacedModule& module, ReadProgram& program) {
  if (argument.kind == UsdtArgument::Kind::unsupported || argument.is_float) return Place();
  StepId operand = program.constant(argument.displacement);
  for (const auto& [view, scale] : {std::pair(argument.base, std::uint64_t{1}), {argument.index, argument.scale}}) {
    if (!view) continue;
    const StepId part =
        Place::holding(program.register_value(view->reg)).inside(view->shift / 8U).read(view->bits / 8U, program);
    operand = program.combine(READ_ADD, operand, program.with(READ_MULTIPLY, part, scale));
  }
  if (!argument.symbol.empty()) {
    const std::vector<Global>& globals = module.data->globals_named(argument.symbol);
    if (globals.size() != 1) return Place();
    operand = program.combine(READ_ADD, operand, address_of_global(globals.front(), module, program));
  }
  const StepId bits = argument.kind == UsdtArgument::Kind::memory ? program.load(operand, 0, argument.size) : operand;
  return Place::holding(program.extend(bits, std::uint64_t{8} * argument.size, argument.is_signed));
}

}  // namespace

Place place_of_argument(std::uint64_t number, const FunctionScope& scope, ReadProgram& program) {
  if (const auto& listed = scope.probe_arguments)
    return number <= listed->size() ? place_of_probe_argument((*listed)[number - 1], scope.module, program) : Place();
  const AbiInfo& abi = program.abi();
  if (scope.moment != Moment::entry || !follows_abi(scope, abi)) return Place();
  const std::size_t index = number - 1;
  if (index < abi.argument_registers.size())
    return Place::holding(program.register_value(abi.argument_registers[index]));
  return Place::at(program.register_value(abi.sp))
      .inside(abi.stack_arguments_offset + (index - abi.argument_registers.size()) * abi.pointer_bytes);
}

Place place_of_parameter(const LocalVariable& parameter, const FunctionScope& scope, ReadProgram& program) {
  const AbiInfo& abi = program.abi();
  if (abi.pointer_bytes != 8 || !scope.copy || !follows_abi(scope, abi)) return Place();
  const Dwarf_Die function = abstract_entry(scope.copy->die);
  const ArgumentRegisters registers(scope, scope.copy->die, abi);
  // A constructor's copies each have other hidden parameters.
  if (function.addr != scope.copy->die.addr && parameters_of(function).size() != parameters_of(scope.copy->die).size())
    return Place();

  std::optional<std::size_t> next = registers.for_result(DataType::of(function));
  for (const LocalVariable& each : parameters_of(function)) {
    const std::optional<std::size_t> count = registers.for_parameter(each);
    if (!next || !count || *next + *count > abi.argument_registers.size()) break;
    const std::span<const Register> own = abi.argument_registers.subspan(*next, *count);
    *next += *count;
    if (each.die.addr != abstract_entry(parameter.die).addr) continue;
    if (registers.is_passed_by_address(each)) return Place::at(program.register_value(own.front()));
    std::vector<Place::Piece> pieces;
    for (const Register reg : own) pieces.push_back({Place::Kind::value, program.register_value(reg), 8});
    return Place(std::move(pieces));
  }
  return Place();
}

}  // namespace regprof
