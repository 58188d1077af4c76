#include "symbols/dwarf/function_names.h"

#include <dwarf.h>
#include <fmt/format.h>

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

/// A type without a name is told apart by where it is declared. GCC names a closure's destructor "~<lambda>".
std::string scope_name(Dwarf_Die scope) {
  if (const std::string_view name = text_attribute(scope, DW_AT_name); !name.empty()) return std::string(name);
  if (dwarf_tag(&scope) == DW_TAG_namespace) return "(anonymous namespace)";
  bool is_closure = false;
  for_each_child(scope, [&](Dwarf_Die member) {
    const std::string_view name = text_attribute(member, DW_AT_name);
    is_closure |=
        name.ends_with("<lambda>") || (name.starts_with("operator()") && dwarf_hasattr(&member, DW_AT_artificial) != 0);
  });
  const std::string_view kind = is_closure ? "lambda" : "unnamed";
  const std::optional<std::uint64_t> line = number_attribute(scope, DW_AT_decl_line);
  if (!line) return fmt::format("{{{}}}", kind);
  return fmt::format("{{{}@{}:{}}}", kind, *line, number_attribute(scope, DW_AT_decl_column).value_or(0));
}

std::optional<Dwarf_Die> type_of(Dwarf_Die owner) {
  Dwarf_Attribute attribute;
  Dwarf_Die type;
  return dwarf_formref_die(dwarf_attr_integrate(&owner, DW_AT_type, &attribute), &type) != nullptr ? std::optional(type)
                                                                                                   : std::nullopt;
}

bool is_const(std::optional<Dwarf_Die> type) { return type && dwarf_tag(&*type) == DW_TAG_const_type; }

/// As the demangler spells it: GCC's "long unsigned int" is "unsigned long".
std::string base_type_name(std::string_view name) {
  if (!name.ends_with(" int") || name == "unsigned int") return std::string(name);
  name.remove_suffix(4);
  constexpr std::string_view kUnsigned = " unsigned";
  return name.ends_with(kUnsigned) ? fmt::format("unsigned {}", name.substr(0, name.size() - kUnsigned.size()))
                                   : std::string(name);
}

}  // namespace

void FunctionNames::note_definition(Dwarf_Die function) {
  if (dwarf_hasattr(&function, DW_AT_abstract_origin) == 0) return;
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  if (dwarf_ranges(&function, 0, &base, &start, &end) > 0 && step_to_origin(function))
    definitions_.try_emplace(function.addr, ElfAddress{start});
}

std::string_view FunctionNames::name_of(Dwarf_Die function, NamingStyle style) {
  if (dwarf_hasattr(&function, DW_AT_abstract_origin) != 0) step_to_origin(function);
  const auto [entry, is_new] = names_.try_emplace(function.addr);
  if (!is_new) return entry->second;

  // In C a linkage name is an assembler alias, such as glibc's __GI_ names.
  std::string_view mangled = text_attribute(function, DW_AT_linkage_name);
  if (mangled.empty()) mangled = text_attribute(function, DW_AT_MIPS_linkage_name);
  if (mangled.starts_with("_Z") || mangled.starts_with("_R")) return entry->second = pool_.function_name(mangled);

  // GCC gives no linkage name to lambdas and to functions that are local to their file.
  const std::string_view name = text_attribute(function, DW_AT_name);
  if (style == NamingStyle::plain || name.empty()) return entry->second = pool_.intern(name);
  const auto definition = definitions_.find(function.addr);
  const Symbol* symbol = definition != definitions_.end() ? symbols_.find(definition->second) : nullptr;
  if (symbol != nullptr && symbol->range.start == definition->second && symbol->name.starts_with("_Z") &&
      symbols_.aliases_of(*symbol).size() == 1) {
    return entry->second = pool_.function_name(symbol->name);
  }
  const Dwarf_Die declaration = declaration_of(function);
  const std::string qualifier = qualifier_of(declaration);
  // The symbols of main and of extern "C" functions have no parameters either.
  const bool has_c_linkage = qualifier.empty() && dwarf_hasattr_integrate(&function, DW_AT_external) != 0;
  const bool has_signature = style == NamingStyle::cpp && !has_c_linkage;
  return entry->second = pool_.intern(qualifier + std::string(name) + (has_signature ? signature_of(declaration) : ""));
}

std::string FunctionNames::qualified_name(Dwarf_Die die) {
  return qualifier_of(declaration_of(die)).append(text_attribute(die, DW_AT_name));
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
    qualifier.append(scope_name(scope)).append("::");
  }
  return qualifier;
}

std::string FunctionNames::signature_of(Dwarf_Die declaration) {
  Dwarf_Die unit;
  if (dwarf_diecu(&declaration, &unit, nullptr, nullptr) == nullptr) return {};
  if (!facts_of(unit).has_types) return tell_apart_by_line(declaration, unit);
  // Types can refer to each other in circles.
  int budget = 256;
  return parameter_list(declaration, budget);
}

std::string FunctionNames::parameter_list(Dwarf_Die function, int& budget) {
  std::string list;
  bool is_const_member = false;
  const auto add = [&](Dwarf_Die parameter) {
    const int tag = dwarf_tag(&parameter);
    if (tag == DW_TAG_formal_parameter && dwarf_hasattr(&parameter, DW_AT_artificial) != 0) {
      std::optional<Dwarf_Die> self = type_of(parameter);
      if (is_const(self)) self = type_of(*self);
      is_const_member |= self && is_const(type_of(*self));
    } else if (tag == DW_TAG_formal_parameter) {
      // A parameter's own const is no part of the function's type.
      const std::optional<Dwarf_Die> type = type_of(parameter);
      list += (list.empty() ? "" : ", ") + type_name(is_const(type) ? *type : parameter, budget);
    } else if (tag == DW_TAG_unspecified_parameters) {
      list += list.empty() ? "..." : ", ...";
    }
  };
  for_each_child(function, [&](Dwarf_Die child) {
    if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack) for_each_child(child, add);
    add(child);
  });
  return fmt::format("({}){}", list, is_const_member ? " const" : "");
}

std::string FunctionNames::type_name(Dwarf_Die owner, int& budget) {
  std::optional<Dwarf_Die> type = type_of(owner);
  if (!type) return "void";
  if (--budget < 0) return "?";
  switch (dwarf_tag(&*type)) {
    case DW_TAG_base_type: return base_type_name(text_attribute(*type, DW_AT_name));
    case DW_TAG_typedef:
    case DW_TAG_restrict_type: return type_name(*type, budget);
    case DW_TAG_const_type: return type_name(*type, budget) + " const";
    case DW_TAG_volatile_type: return type_name(*type, budget) + " volatile";
    case DW_TAG_pointer_type:
    case DW_TAG_ptr_to_member_type: return type_name(*type, budget) + "*";
    case DW_TAG_reference_type: return type_name(*type, budget) + "&";
    case DW_TAG_rvalue_reference_type: return type_name(*type, budget) + "&&";
    case DW_TAG_array_type: return type_name(*type, budget) + "[]";
    case DW_TAG_subroutine_type: return type_name(*type, budget) + " " + parameter_list(*type, budget);
    default: return qualifier_of(*type) + scope_name(*type);
  }
}

std::string FunctionNames::tell_apart_by_line(Dwarf_Die function, Dwarf_Die unit) {
  const auto& functions = facts_of(unit).functions;
  const auto namesakes = functions.find(text_attribute(function, DW_AT_name));
  if (namesakes == functions.end() || namesakes->second.size() < 2) return {};
  if (const auto line = number_attribute(function, DW_AT_decl_line)) return fmt::format("@{}", *line);
  // A lambda has no line there.
  return fmt::format(
      "#{}", std::ranges::lower_bound(namesakes->second, dwarf_dieoffset(&function)) - namesakes->second.begin() + 1);
}

const FunctionNames::UnitFacts& FunctionNames::facts_of(Dwarf_Die unit) {
  const auto [entry, is_new] = units_.try_emplace(unit.addr);
  UnitFacts& facts = entry->second;
  if (!is_new) return facts;
  Dwarf_Die child;
  for (bool has_child = dwarf_child(&unit, &child) == 0; has_child && !facts.has_types;
       has_child = dwarf_siblingof(&child, &child) == 0) {
    const int tag = dwarf_tag(&child);
    facts.has_types = tag == DW_TAG_base_type || tag == DW_TAG_pointer_type || tag == DW_TAG_imported_unit;
    if (tag == DW_TAG_subprogram && dwarf_hasattr(&child, DW_AT_name) != 0 &&
        dwarf_hasattr(&child, DW_AT_linkage_name) == 0) {
      facts.functions[text_attribute(child, DW_AT_name)].push_back(dwarf_dieoffset(&child));
    }
  }
  if (facts.has_types) facts.functions = {};
  return facts;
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
