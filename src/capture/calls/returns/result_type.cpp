#include "capture/calls/returns/result_type.h"

#include <dwarf.h>

#include "symbols/dwarf/debug_info.h"

namespace regprof {
namespace {

/// Without its typedefs and qualifiers.
std::optional<Dwarf_Die> peeled_type_of(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  Dwarf_Die type;
  const bool is_known = dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) != nullptr &&
                        dwarf_peel_type(&type, &type) == 0;
  return is_known ? std::optional(type) : std::nullopt;
}

/// With -g1, no function has a type or parameters.
bool has_described_signature(Dwarf_Die function) {
  bool is_described = dwarf_hasattr_integrate(&function, DW_AT_prototyped) != 0;
  for_each_child(function, [&](Dwarf_Die child) { is_described |= dwarf_tag(&child) == DW_TAG_formal_parameter; });
  return is_described;
}

DeclaredResult result_of_type(Dwarf_Die type) {
  if (dwarf_tag(&type) == DW_TAG_enumeration_type) type = peeled_type_of(type).value_or(type);
  const int tag = dwarf_tag(&type);
  const bool is_in_register = tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
                              tag == DW_TAG_rvalue_reference_type || tag == DW_TAG_enumeration_type;
  if (tag != DW_TAG_base_type) return {is_in_register ? ResultType::whole_register : ResultType::none};
  const int bytes = dwarf_bytesize(&type);
  if (bytes <= 0 || bytes > 8) return {ResultType::none};
  switch (number_attribute(type, DW_AT_encoding).value_or(0)) {
    case DW_ATE_signed:
    case DW_ATE_signed_char: return {ResultType::signed_integer, static_cast<std::uint8_t>(bytes)};
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_boolean:
    case DW_ATE_UTF: return {ResultType::unsigned_integer, static_cast<std::uint8_t>(bytes)};
    default: return {ResultType::none};
  }
}

}  // namespace

DeclaredResult declared_result(const Module& module, ElfAddress entry) {
  NamePool names;
  // Faults in the debug info are reported when frames are named.
  Diagnostics ignored;
  const std::unique_ptr<DebugInfo> info = DebugInfo::open(module, names, ignored, DwarfContents::data);
  std::optional<Dwarf_Die> function = info ? info->function_at(entry) : std::nullopt;
  if (!function) return {};
  if (const std::optional<Dwarf_Die> type = peeled_type_of(*function)) return result_of_type(*type);
  const bool is_void = dwarf_hasattr_integrate(&*function, DW_AT_type) == 0 && has_described_signature(*function);
  return {is_void ? ResultType::none : ResultType::whole_register};
}

}  // namespace regprof
