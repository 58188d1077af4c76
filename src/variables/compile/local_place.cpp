// A DWARF location is a program for a stack machine. Here that machine runs on steps instead of numbers, and so
// compiles it.
//
// A list of locations says exactly where it holds. A single location claims the whole scope, and is wrong in the
// prologue, in the epilogue and until the variable has been set. Those stretches are taken out here.

#include "variables/compile/local_place.h"

#include <dwarf.h>

#include <algorithm>
#include <cstdlib>

#include "symbols/dwarf/dwarf_unit.h"
#include "unwind/cfi/cfi_table.h"
#include "variables/compile/calling_convention.h"
#include "variables/compile/global_place.h"

namespace regprof {
namespace {

/// Where the function's frame is complete and holds its parameters.
std::optional<ElfAddress> prologue_end(Dwarf_Die function) {
  Dwarf_Addr* addresses = nullptr;
  const int count = dwarf_entry_breakpoints(&function, &addresses);
  const std::unique_ptr<Dwarf_Addr, decltype(&std::free)> owner(addresses, std::free);
  return count > 0 ? std::optional(ElfAddress{*addresses}) : std::nullopt;
}

/// The lowest address in a scope whose line comes after a variable's declaration. None if no line does.
std::optional<ElfAddress> declaration_end(const FunctionScope::Declared& declared) {
  Dwarf_Die variable = declared.variable.die;
  Dwarf_Die scope = declared.scope;
  Dwarf_Die unit;
  Dwarf_Lines* rows = nullptr;
  std::size_t count = 0;
  int own_line = 0;
  if (dwarf_decl_line(&variable, &own_line) != 0 || dwarf_diecu(&scope, &unit, nullptr, nullptr) == nullptr ||
      dwarf_getsrclines(&unit, &rows, &count) != 0) {
    return std::nullopt;
  }
  std::vector<Range<ElfAddress>> ranges;
  for_each_range(scope, nullptr, [&](Range<ElfAddress> range) { ranges.push_back(range); });
  for (std::size_t index = 0; index < count; ++index) {
    Dwarf_Line* row = dwarf_onesrcline(rows, index);
    Dwarf_Addr address = 0;
    int line = 0;
    bool ends_sequence = false;
    dwarf_lineendsequence(row, &ends_sequence);
    if (ends_sequence || dwarf_lineaddr(row, &address) != 0 || dwarf_lineno(row, &line) != 0 || line <= own_line)
      continue;
    if (std::ranges::any_of(ranges, [&](Range<ElfAddress> range) { return range.contains({address}); }))
      return ElfAddress{address};
  }
  return std::nullopt;
}

std::optional<unwind::Rule> frame_rule_at(const ElfFile& elf, const AbiInfo& abi, ElfAddress address) {
  std::optional<unwind::CfiTable> table = unwind::CfiTable::eh_frame(elf, abi);
  unwind::StepPool pool;
  const auto match = table ? table->find(address, pool) : std::nullopt;
  return match && match->step != nullptr ? std::optional(match->step->cfa) : std::nullopt;
}

std::optional<read_operation> binary_operation(std::uint8_t atom) {
  switch (atom) {
    case DW_OP_plus: return READ_ADD;
    case DW_OP_minus: return READ_SUBTRACT;
    case DW_OP_mul: return READ_MULTIPLY;
    case DW_OP_and: return READ_BIT_AND;
    case DW_OP_or: return READ_BIT_OR;
    case DW_OP_xor: return READ_BIT_XOR;
    case DW_OP_shl: return READ_SHIFT_LEFT;
    case DW_OP_shr: return READ_SHIFT_RIGHT;
    default: return std::nullopt;
  }
}

class LocationCompiler {
 public:
  LocationCompiler(Dwarf_Attribute attribute, const FunctionScope& scope, ReadProgram& program)
      : attribute_(attribute), scope_(scope), program_(program) {}

  Place compile(std::span<const Dwarf_Op> location) {
    std::vector<Place::Piece> pieces;
    for (const Dwarf_Op& operation : location) {
      if (operation.atom == DW_OP_bit_piece) return Place(std::move(pieces));
      if (operation.atom != DW_OP_piece) {
        is_sound_ = is_sound_ && run(operation);
        continue;
      }
      pieces.push_back(finish_piece(operation.number));
    }
    if (pieces.empty()) pieces.push_back(finish_piece(UINT64_MAX));
    return Place(std::move(pieces));
  }

 private:
  Place::Piece finish_piece(std::uint64_t size) {
    const Place::Piece piece{is_value_ ? Place::Kind::value : Place::Kind::memory,
                             is_sound_ ? pop() : program_.unknown(), size};
    stack_.clear();
    is_value_ = false;
    is_sound_ = true;
    return piece;
  }

  StepId pop() {
    if (stack_.empty()) return program_.unknown();
    const StepId top = stack_.back();
    stack_.pop_back();
    return top;
  }

  bool push(StepId step, bool is_value = false) {
    stack_.push_back(step);
    is_value_ = is_value;
    return true;
  }

  /// Vector registers, and so most floats, are not in a sample.
  StepId register_value(std::uint64_t number) {
    return number < program_.abi().pc ? program_.register_value(static_cast<Register>(number)) : program_.unknown();
  }

  StepId frame_address() {
    if (scope_.moment != Moment::entry) return program_.add({READ_FRAME_ADDRESS});
    return program_.with(READ_ADD, register_value(program_.abi().sp), program_.abi().stack_arguments_offset);
  }

  /// Clang counts from sp or from the frame pointer, which hold only while the frame is as the prologue left it.
  [[nodiscard]] bool is_frame_complete() const {
    if (scope_.moment != Moment::running) return scope_.moment == Moment::calling;
    const std::optional<ElfAddress> body = prologue_end(scope_.copy.value().host);
    const ElfFile& elf = scope_.module.data->elf();
    return body && scope_.address >= *body &&
           frame_rule_at(elf, program_.abi(), *body) == frame_rule_at(elf, program_.abi(), scope_.address);
  }

  StepId frame_base() {
    Dwarf_Attribute attribute = location_attribute(scope_.copy.value().host, DW_AT_frame_base);
    Dwarf_Op* base = nullptr;
    std::size_t count = 0;
    if (attribute.code == 0 || dwarf_getlocation_addr(&attribute, scope_.address.value, &base, &count, 1) != 1 ||
        count != 1)
      return program_.unknown();
    if (base->atom == DW_OP_call_frame_cfa) return frame_address();
    if (base->atom < DW_OP_reg0 || base->atom > DW_OP_reg31 || !is_frame_complete()) return program_.unknown();
    // Unwind tables need not describe an epilogue, but a frame pointer that it has restored lies outside the frame.
    const StepId value = register_value(static_cast<std::uint64_t>(base->atom - DW_OP_reg0));
    return program_.combine(READ_IF, program_.combine(READ_LESS, value, frame_address()), value);
  }

  /// What a register held at the entry is known only there.
  StepId entry_value(const Dwarf_Op& operation) {
    Dwarf_Attribute inner;
    Dwarf_Op* location = nullptr;
    std::size_t count = 0;
    const bool is_register = scope_.moment == Moment::entry &&
                             dwarf_getlocation_attr(&attribute_, &operation, &inner) == 0 &&
                             dwarf_getlocation(&inner, &location, &count) == 0 && count == 1 &&
                             location->atom >= DW_OP_reg0 && location->atom <= DW_OP_reg31;
    return is_register ? register_value(static_cast<std::uint64_t>(location->atom - DW_OP_reg0)) : program_.unknown();
  }

  StepId indexed_address(const Dwarf_Op& operation) {
    Dwarf_Attribute entry;
    Dwarf_Addr address = 0;
    const bool is_read =
        dwarf_getlocation_attr(&attribute_, &operation, &entry) == 0 && dwarf_formaddr(&entry, &address) == 0;
    return is_read ? program_.constant(scope_.module.bias + address) : program_.unknown();
  }

  /// False for an operation that it does not know.
  bool run(const Dwarf_Op& operation) {
    const std::uint8_t atom = operation.atom;
    const auto number_from = [&](int first) { return static_cast<std::uint64_t>(atom - first); };
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return push(program_.constant(number_from(DW_OP_lit0)));
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts) return push(program_.constant(operation.number));
    if (atom >= DW_OP_reg0 && atom <= DW_OP_reg31) return push(register_value(number_from(DW_OP_reg0)), true);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
      return push(program_.with(READ_ADD, register_value(number_from(DW_OP_breg0)), operation.number));
    if (const std::optional<read_operation> binary = binary_operation(atom)) {
      const StepId right = pop();
      const StepId result = program_.combine(*binary, pop(), right);
      return push(program_.extend(result, std::uint64_t{8} * program_.abi().pointer_bytes, false));
    }
    switch (atom) {
      case DW_OP_addr: return push(program_.constant(scope_.module.bias + operation.number));
      case DW_OP_addrx: return push(indexed_address(operation));
      case DW_OP_regx: return push(register_value(operation.number), true);
      case DW_OP_fbreg: return push(program_.with(READ_ADD, frame_base(), operation.number));
      case DW_OP_call_frame_cfa: return push(frame_address());
      case DW_OP_plus_uconst: return push(program_.with(READ_ADD, pop(), operation.number));
      case DW_OP_deref: return push(program_.load_pointer(pop()));
      case DW_OP_deref_size: return push(program_.load(pop(), 0, operation.number));
      case DW_OP_stack_value: return push(pop(), true);
      case DW_OP_entry_value:
      case DW_OP_GNU_entry_value: return push(entry_value(operation));
      default: return false;
    }
  }

  Dwarf_Attribute attribute_;
  const FunctionScope& scope_;
  ReadProgram& program_;
  std::vector<StepId> stack_;
  bool is_value_ = false;
  bool is_sound_ = true;
};

/// For a variable with one location in the frame.
bool is_set_yet(const FunctionScope::Declared& declared, const FunctionScope& scope) {
  const FunctionCopy& copy = scope.copy.value();
  const bool is_parameter = declared.variable.is_parameter();
  if (is_parameter && !copy.is_inlined())
    return scope.moment == Moment::calling || scope.address >= prologue_end(copy.host).value_or(ElfAddress{UINT64_MAX});
  const std::optional<ElfAddress> end = declaration_end(declared);
  return end ? scope.address >= *end : scope.moment == Moment::calling;
}

/// LLVM lets a caller leave anything in the register of a parameter that the function does not use.
bool passes_unused_arguments(Dwarf_Die die) {
  Dwarf_Die unit;
  return dwarf_diecu(&die, &unit, nullptr, nullptr) != nullptr &&
         text_attribute(unit, DW_AT_producer).starts_with("GNU ");
}

Place place_of_constant(Dwarf_Die die, ReadProgram& program) {
  const std::optional<std::uint64_t> value = number_attribute(die, DW_AT_const_value);
  return value ? Place::holding(program.constant(*value)) : Place();
}

}  // namespace

Place place_of_local(const FunctionScope::Declared& declared, const FunctionScope& scope, ReadProgram& program) {
  Dwarf_Die die = declared.variable.die;
  if (const std::optional<GlobalVariable> fixed = GlobalVariable::of(die))
    return Place::at(address_of_global({fixed->address, fixed->is_thread_local}, scope.module, program));
  if (scope.moment == Moment::searching) return Place({{Place::Kind::candidate, program.add({READ_CANDIDATE})}});
  const bool is_entry = scope.moment == Moment::entry;
  if (!scope.is_visible(declared) || (is_entry && !declared.variable.is_parameter())) return Place();
  if (dwarf_hasattr(&die, DW_AT_const_value) != 0) return place_of_constant(die, program);

  const Dwarf_Attribute attribute = location_attribute(die, DW_AT_location);
  const std::span<const Dwarf_Op> location = declared.variable.location_at(scope.address);
  if (location.empty())
    return is_entry && passes_unused_arguments(die) ? place_of_parameter(declared.variable, scope, program) : Place();
  const bool is_list = attribute.form == DW_FORM_sec_offset || attribute.form == DW_FORM_loclistx;
  const std::uint8_t first = location.front().atom;
  const bool is_in_frame = first == DW_OP_fbreg || (first >= DW_OP_breg0 && first <= DW_OP_breg31);
  if (is_in_frame && !is_list) {
    const Place passed = is_entry ? place_of_parameter(declared.variable, scope, program) : Place();
    // One that the caller has put on the stack is there from the start.
    const bool is_callers = first == DW_OP_fbreg && static_cast<std::int64_t>(location.front().number) >= 0;
    if (is_entry ? passed.is_known() || !is_callers : !is_set_yet(declared, scope)) return passed;
  }
  return LocationCompiler(attribute, scope, program).compile(location);
}

}  // namespace regprof
