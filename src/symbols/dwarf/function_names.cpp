#include "symbols/dwarf/function_names.h"

#include <dwarf.h>

#include <algorithm>

namespace regprof {
namespace {

Dwarf_Die declaration_of(Dwarf_Die die) {
  for (int step = 0; step < limits::kDwarfReferences; ++step) {
    if (!step_to_origin(die)) break;
  }
  return die;
}

bool can_enclose_function(int tag) {
  return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
         tag == DW_TAG_union_type || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
}

}  // namespace

std::string_view FunctionNames::name_of(Dwarf_Die function, bool has_scopes) {
  if (dwarf_hasattr(&function, DW_AT_abstract_origin) != 0) step_to_origin(function);
  const auto [entry, is_new] = names_.try_emplace(function.addr);
  if (!is_new) return entry->second;

  // In C a linkage name is an assembler alias, such as glibc's __GI_ names.
  std::string_view mangled = text_attribute(function, DW_AT_linkage_name);
  if (mangled.empty()) mangled = text_attribute(function, DW_AT_MIPS_linkage_name);
  if (mangled.starts_with("_Z") || mangled.starts_with("_R")) return entry->second = pool_.function_name(mangled);

  // GCC gives no linkage name to lambdas and to functions that are local to their file.
  const std::string_view name = text_attribute(function, DW_AT_name);
  if (!has_scopes || name.empty()) return entry->second = pool_.intern(name);
  return entry->second = pool_.intern(qualifier_of(declaration_of(function)).append(name));
}

// Gives the "ns::Class::" before a name. A DIE does not point to its parent, so this descends from the unit's root.
std::string FunctionNames::qualifier_of(Dwarf_Die declaration) {
  std::string qualifier;
  Dwarf_Die scope;
  if (dwarf_diecu(&declaration, &scope, nullptr, nullptr) == nullptr) return qualifier;
  const Dwarf_Off target = dwarf_dieoffset(&declaration);
  for (int depth = 0; depth < limits::kDwarfDepth; ++depth) {
    const std::vector<NestedScope>& scopes = scopes_in(scope);
    const auto around = std::ranges::upper_bound(scopes, target, {}, &NestedScope::end);
    if (around == scopes.end() || around->die.addr >= declaration.addr) break;
    scope = around->die;
    if (dwarf_tag(&scope) == DW_TAG_lexical_block) continue;
    const std::string_view name = text_attribute(scope, DW_AT_name);
    const std::string_view unnamed = dwarf_tag(&scope) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
    qualifier.append(name.empty() ? unnamed : name).append("::");
  }
  return qualifier;
}

const std::vector<FunctionNames::NestedScope>& FunctionNames::scopes_in(Dwarf_Die parent) {
  const auto [entry, is_new] = scopes_.try_emplace(parent.addr);
  std::vector<NestedScope>& scopes = entry->second;
  if (!is_new) return scopes;
  constexpr Dwarf_Off kOpen = UINT64_MAX;
  for_each_child(parent, [&](Dwarf_Die child) {
    if (!scopes.empty() && scopes.back().end == kOpen) scopes.back().end = dwarf_dieoffset(&child);
    if (dwarf_haschildren(&child) > 0 && can_enclose_function(dwarf_tag(&child))) scopes.push_back({child, kOpen});
  });
  return scopes;
}

}  // namespace regprof
