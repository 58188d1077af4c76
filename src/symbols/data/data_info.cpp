#include "symbols/data/data_info.h"

#include <dwarf.h>

#include <algorithm>
#include <ranges>

#include "symbols/dwarf/dwarf_image.h"

namespace regprof {
namespace {

bool is_code_scope(int tag) {
  return tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine || tag == DW_TAG_try_block ||
         tag == DW_TAG_catch_block;
}

bool defines_type(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
         tag == DW_TAG_enumeration_type || tag == DW_TAG_typedef;
}

/// Linkers move the debug info of what they discard to address 0 or 1, or to the very top.
bool has_live_code(Dwarf_Die die) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    if (start > 1 && end > start) return true;
  }
  return false;
}

std::string without_template_arguments(std::string_view name) {
  std::string plain;
  int depth = 0;
  for (const char c : name) {
    if (c == '<' || c == '[') ++depth;
    if (depth == 0) plain += c;
    if ((c == '>' || c == ']') && depth > 0) --depth;
  }
  return plain;
}

/// "serve" of "net::Server::serve<int>", and of Go's "net.(*Server).serve".
std::string_view last_name(std::string_view name) {
  std::size_t start = 0;
  std::size_t end = name.size();
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if ((name[at] == '<' || name[at] == '[') && depth++ == 0) end = std::min(end, at);
    if ((name[at] == '>' || name[at] == ']') && depth > 0) --depth;
    if ((name[at] == ':' || name[at] == '.') && depth == 0) std::tie(start, end) = std::pair(at + 1, name.size());
  }
  return name.substr(start, end - start);
}

/// An address or an offset that an operation holds, or has in .debug_addr.
std::optional<std::uint64_t> constant_of(Dwarf_Attribute& location, const Dwarf_Op& operation) {
  Dwarf_Attribute entry;
  Dwarf_Word value = 0;
  switch (operation.atom) {
    case DW_OP_addr:
    case DW_OP_const4u:
    case DW_OP_const8u:
    case DW_OP_constu: return operation.number;
    case DW_OP_addrx:
    case DW_OP_constx:
      if (dwarf_getlocation_attr(&location, &operation, &entry) != 0) return std::nullopt;
      return dwarf_formaddr(&entry, &value) == 0 || dwarf_formudata(&entry, &value) == 0 ? std::optional(value)
                                                                                         : std::nullopt;
    default: return std::nullopt;
  }
}

auto place_of(const GlobalVariable& global) { return std::pair(global.is_thread_local, global.address); }

}  // namespace

std::optional<GlobalVariable> GlobalVariable::of(Dwarf_Die die) {
  Dwarf_Attribute location = location_attribute(die, DW_AT_location);
  if (location.code == 0) return std::nullopt;
  const bool is_list = location.form == DW_FORM_sec_offset || location.form == DW_FORM_loclistx;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (is_list || dwarf_getlocation(&location, &operations, &count) != 0 || count == 0) return std::nullopt;
  std::optional<std::uint64_t> address = constant_of(location, operations[0]);
  const unsigned last = operations[count - 1].atom;
  const bool is_thread_local = count == 2 && (last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address);
  if (!address || (*address == 0 && !is_thread_local)) return std::nullopt;
  // LLVM merges small globals into one on ARM.
  const bool is_merged = count == 2 && last == DW_OP_plus_uconst;
  if (is_merged) *address += operations[1].number;
  if (count != 1 && !is_thread_local && !is_merged) return std::nullopt;
  return GlobalVariable{die, text_attribute(die, DW_AT_name), {*address}, is_thread_local};
}

bool is_short_for(std::string_view typed, std::string_view qualified) {
  const auto ends_with_typed = [&](std::string_view name) {
    if (!name.ends_with(typed)) return false;
    name.remove_suffix(typed.size());
    return name.empty() || name.ends_with("::") || name.ends_with('.') || name.ends_with('/');
  };
  return ends_with_typed(qualified) || ends_with_typed(without_template_arguments(qualified));
}

std::string_view LocalVariable::name() const { return text_attribute(die, DW_AT_name); }

bool LocalVariable::is_parameter() const {
  Dwarf_Die entry = die;
  return dwarf_tag(&entry) == DW_TAG_formal_parameter;
}

std::span<const Dwarf_Op> LocalVariable::location_at(ElfAddress address) const {
  Dwarf_Attribute location = location_attribute(die, DW_AT_location);
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (location.code == 0 || dwarf_getlocation_addr(&location, address.value, &operations, &count, 1) != 1) return {};
  return {operations, count};
}

std::unique_ptr<DataInfo> DataInfo::open(const Module& module, Diagnostics& diagnostics) {
  auto info = std::make_unique<DataInfo>();
  info->debug_info_ = DebugInfo::open(module, info->names_, diagnostics, DwarfContents::data);
  return info->debug_info_ ? std::move(info) : nullptr;
}

std::vector<Dwarf_Die> DataInfo::scopes_at(ElfAddress address) {
  std::vector<Dwarf_Die> scopes;
  for (auto next = debug_info_->function_at(address); next && scopes.size() < limits::kDwarfDepth;) {
    scopes.push_back(*std::exchange(next, std::nullopt));
    for_each_child(scopes.back(), [&](Dwarf_Die child) {
      if (is_code_scope(dwarf_tag(&child)) && dwarf_haspc(&child, address.value) > 0) next = child;
    });
  }
  return scopes;
}

std::vector<LocalVariable> DataInfo::variables_of(Dwarf_Die scope) {
  std::vector<LocalVariable> variables;
  for_each_child(scope, [&](Dwarf_Die child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_formal_parameter || tag == DW_TAG_variable) variables.push_back({child});
  });
  return variables;
}

std::vector<LocalVariable> DataInfo::variables_at(ElfAddress address) {
  std::vector<LocalVariable> variables;
  const std::vector<Dwarf_Die> scopes = scopes_at(address);
  for (const Dwarf_Die& scope : std::views::reverse(scopes))
    std::ranges::copy(variables_of(scope), std::back_inserter(variables));
  return variables;
}

DataInfo::Index& DataInfo::index() {
  if (index_) return *index_;
  index_ = std::make_unique<Index>();
  // dwz moves the types that several files share into a supplementary one.
  for (Dwarf* file : {debug_info_->dwarf(), debug_info_->supplementary_dwarf()}) {
    Dwarf_CU* unit = nullptr;
    for (Dwarf_Die root; dwarf_get_units(file, unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
      if (root.addr != nullptr) index_unit(root);
    }
  }
  // Each unit that uses an inline variable describes it.
  std::ranges::stable_sort(index_->globals, {}, place_of);
  const auto name_and_place = [](const GlobalVariable& global) { return std::pair(global.name, place_of(global)); };
  index_->globals.erase(std::ranges::unique(index_->globals, {}, name_and_place).begin(), index_->globals.end());
  return *index_;
}

void DataInfo::index_unit(Dwarf_Die root) {
  const auto is_function = [](Dwarf_Die die) { return dwarf_tag(&die) == DW_TAG_subprogram; };
  for_each_descendant(root, [&](Dwarf_Die die, std::span<const Dwarf_Die> path) {
    const int tag = dwarf_tag(&die);
    if (dwarf_hasattr(&die, DW_AT_declaration) != 0) return false;
    if (tag == DW_TAG_variable) {
      if (const auto global = GlobalVariable::of(die)) index_->globals.push_back(*global);
      if (dwarf_hasattr(&die, DW_AT_location) == 0 && std::ranges::none_of(path, is_function))
        index_->unplaced[last_name(text_attribute(die, DW_AT_name))].push_back(die);
    } else if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) && has_live_code(die)) {
      const auto around = std::find_if(path.rbegin(), path.rend(), is_function);
      const Dwarf_Die host = tag == DW_TAG_subprogram || around == path.rend() ? die : *around;
      index_->functions[last_name(text_attribute(die, DW_AT_name))].push_back({die, host});
    } else if (defines_type(tag)) {
      index_->types[last_name(text_attribute(die, DW_AT_name))].push_back(die);
    }
    return tag != DW_TAG_enumeration_type;
  });
}

bool DataInfo::is_named(Dwarf_Die die, std::string_view name) {
  return is_short_for(name, text_attribute(die, DW_AT_name)) ||
         (last_name(text_attribute(die, DW_AT_name)) == last_name(name) && is_short_for(name, qualified_name(die)));
}

const GlobalVariable* DataInfo::global_at(ElfAddress address) {
  const std::span<const GlobalVariable> all = globals();
  const auto next = std::ranges::upper_bound(all, std::pair(false, address), {}, place_of);
  if (next == all.begin()) return nullptr;
  return address - next[-1].address < complete(next[-1].type()).size().value_or(1) ? &next[-1] : nullptr;
}

std::vector<GlobalVariable> DataInfo::globals_named(std::string_view name) {
  std::vector<GlobalVariable> found;
  const std::string_view last = last_name(name);
  std::ranges::copy_if(globals(), std::back_inserter(found), [&](const GlobalVariable& global) {
    return last_name(global.name) == last && is_named(global.die, name);
  });
  return found;
}

std::optional<DataType> DataInfo::type_of_unplaced(std::string_view name) {
  const auto namesakes = index().unplaced.find(last_name(name));
  if (namesakes == index_->unplaced.end()) return std::nullopt;
  std::optional<DataType> found;
  for (const Dwarf_Die& die : namesakes->second) {
    if (qualified_name(die) != name) continue;
    if (found && found->spelling() != DataType::of(die).spelling()) return std::nullopt;
    found = DataType::of(die);
  }
  return found;
}

std::vector<FunctionCopy> DataInfo::copies_of(std::string_view name) {
  std::vector<FunctionCopy> found;
  const auto namesakes = index().functions.find(last_name(name));
  if (namesakes == index_->functions.end()) return found;
  std::ranges::copy_if(namesakes->second, std::back_inserter(found),
                       [&](const FunctionCopy& copy) { return is_named(copy.die, name); });
  return found;
}

std::vector<std::string_view> DataInfo::function_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, copies] : index().functions) names.push_back(name);
  std::ranges::sort(names);
  return names;
}

std::optional<DataType> DataInfo::type_named(std::string_view name) {
  const auto namesakes = index().types.find(last_name(name));
  if (namesakes == index_->types.end()) return std::nullopt;
  std::optional<DataType> found;
  for (const Dwarf_Die& die : namesakes->second) {
    if (is_named(die, name)) found = DataType(die);
    if (found && found->is_complete()) break;
  }
  return found;
}

DataType DataInfo::complete(const DataType& type) {
  const std::optional<Dwarf_Die> declaration = type.die();
  if (type.is_complete() || !declaration) return type;
  const auto namesakes = index().types.find(last_name(type.name()));
  if (namesakes == index_->types.end()) return type;
  const std::string name = qualified_name(*declaration);
  for (const Dwarf_Die& die : namesakes->second) {
    const DataType other(die);
    if (other.is_complete() && other.name() == type.name() && qualified_name(die) == name) return other;
  }
  return type;
}

}  // namespace regprof
