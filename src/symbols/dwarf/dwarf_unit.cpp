#include "symbols/dwarf/dwarf_unit.h"

#include <dwarf.h>

#include "base/text/text.h"

namespace regprof {
namespace {

NamingStyle naming_style(Dwarf_Die unit) {
  switch (number_attribute(unit, DW_AT_language).value_or(0)) {
    case DW_LANG_C:
    case DW_LANG_C89:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case DW_LANG_Go: return NamingStyle::plain;
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14: return NamingStyle::cpp;
    default: return NamingStyle::scoped;
  }
}

}  // namespace

DwarfUnit::DwarfUnit(Dwarf_Die die, std::unique_ptr<SplitUnit> split, FunctionNames& names, NamePool& pool)
    : die_(die),
      split_(std::move(split)),
      root_(split_ ? split_->root : die),
      style_(naming_style(root_)),
      names_(names),
      pool_(pool) {
  index_functions(Search::namespaces);
}

void DwarfUnit::add_scope(Dwarf_Die die, RangeIndex<Scope*>& index) {
  if (dwarf_hasattr(&die, DW_AT_low_pc) == 0 && dwarf_hasattr(&die, DW_AT_ranges) == 0) return;
  Scope* scope = &scopes_.emplace_back(Scope{die});
  for_each_range(die, split_.get(), [&](Range<ElfAddress> range) { index.add(range, scope); });
}

void DwarfUnit::index_functions(Search search) {
  for_each_descendant(root_, [&](Dwarf_Die child, auto /*path*/) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) add_scope(child, functions_);
    if (tag == DW_TAG_subprogram && style_ == NamingStyle::cpp) names_.note_definition(child);
    return search == Search::everywhere || tag == DW_TAG_namespace || tag == DW_TAG_module;
  });
}

void DwarfUnit::index_inlined_calls(Scope& scope) {
  for_each_descendant(scope.die, [&](Dwarf_Die child, auto /*path*/) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_inlined_subroutine) add_scope(child, scope.inlined);
    return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
  });
}

// Most of a C++ unit is types, which seldom hold code. They are searched only when an address is found nowhere else.
DwarfUnit::Scope* DwarfUnit::function_at(ElfAddress address) {
  Scope* const* found = functions_.find(address);
  if (found == nullptr && !std::exchange(has_searched_everywhere_, true)) {
    functions_ = {};
    scopes_.clear();
    index_functions(Search::everywhere);
    found = functions_.find(address);
  }
  return found != nullptr ? *found : nullptr;
}

DwarfUnit::Scope* DwarfUnit::inlined_call_at(Scope& scope, ElfAddress address) {
  if (!std::exchange(scope.is_indexed, true)) {
    index_inlined_calls(scope);
    scope.local_to = file_of_static(scope.die);
  }
  Scope* const* call = scope.inlined.find(address);
  return call != nullptr ? *call : nullptr;
}

std::string_view DwarfUnit::file_path(const char* name) {
  // Before DWARF 5, file number 0 means no file, and libdw returns "???" for it.
  if (name == nullptr || std::string_view(name) == "???") return {};
  const auto [entry, is_new] = paths_.try_emplace(name);
  if (!is_new) return entry->second;
  std::string path = name;
  const std::string folder = std::string(text_attribute(die_, DW_AT_comp_dir)) + "/";
  if (!path.starts_with('/') && folder != "/" && !path.starts_with(folder)) path.insert(0, folder);
  for (std::size_t dot = 0; (dot = path.find("/./", dot)) != std::string::npos;) path.erase(dot, 2);
  return entry->second = pool_.intern(path);
}

SourceFrame DwarfUnit::call_site(Dwarf_Die call) {
  const std::optional<std::uint64_t> file = number_attribute(call, DW_AT_call_file);
  Dwarf_Files* files = nullptr;
  if (!file || dwarf_getsrcfiles(&die_, &files, nullptr) != 0) return {};
  return {.file = file_path(dwarf_filesrc(files, *file, nullptr, nullptr)),
          .line = static_cast<std::uint32_t>(number_attribute(call, DW_AT_call_line).value_or(0))};
}

std::string_view DwarfUnit::file_of_static(Dwarf_Die function) {
  // Scoped names, such as Rust's, already hold their module.
  if (style_ == NamingStyle::scoped) return {};
  std::optional<std::uint64_t> file;
  Dwarf_Die unit = die_;
  for (int step = 0; step < limits::kDwarfReferences; ++step) {
    if (dwarf_hasattr(&function, DW_AT_external) != 0) return {};
    if (!file) {
      file = number_attribute(function, DW_AT_decl_file);
      // After LTO or dwz, the number is one of another unit's files.
      if (!split_) dwarf_diecu(&function, &unit, nullptr, nullptr);
    }
    if (!step_to_origin(function)) break;
  }
  Dwarf_Files* files = nullptr;
  if (!file || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return {};
  const std::string_view path = file_path(dwarf_filesrc(files, *file, nullptr, nullptr));
  // Units can reach one header by different paths.
  const bool is_included = base_name(path) != base_name(text_attribute(split_ ? root_ : unit, DW_AT_name));
  return is_included ? base_name(path) : path;
}

void DwarfUnit::index_call_sites(Scope& function) {
  for_each_descendant(function.die, [&](Dwarf_Die child, auto /*path*/) {
    const int tag = dwarf_tag(&child);
    if (tag != DW_TAG_call_site && tag != DW_TAG_GNU_call_site)
      return tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
    const bool is_standard = tag == DW_TAG_call_site;
    Dwarf_Attribute attribute;
    Dwarf_Addr return_address = 0;
    Dwarf_Die callee;
    if (dwarf_formaddr(dwarf_attr(&child, is_standard ? DW_AT_call_return_pc : DW_AT_low_pc, &attribute),
                       &return_address) == 0 &&
        dwarf_formref_die(dwarf_attr(&child, is_standard ? DW_AT_call_origin : DW_AT_abstract_origin, &attribute),
                          &callee) != nullptr) {
      function.callees->emplace(ElfAddress{return_address}, callee);
    }
    return false;
  });
}

std::string_view DwarfUnit::callee_at(ElfAddress return_address) {
  Scope* function = function_at(return_address - 1);
  if (function == nullptr) return {};
  if (!function->callees) {
    function->callees = std::make_unique<absl::flat_hash_map<ElfAddress, Dwarf_Die>>();
    index_call_sites(*function);
  }
  const auto callee = function->callees->find(return_address);
  return callee != function->callees->end() ? names_.name_of(callee->second, style_) : std::string_view{};
}

Parameters DwarfUnit::parameters_of(ElfAddress function) {
  Scope* scope = function_at(function);
  // With -gline-tables-only a function can have a DIE, but it has no DW_AT_frame_base and lists no parameters.
  if (scope == nullptr || dwarf_hasattr(&scope->die, DW_AT_frame_base) == 0) return Parameters::undescribed;
  bool lacks_one = false;
  for_each_child(scope->die, [&](Dwarf_Die child) {
    lacks_one |= dwarf_tag(&child) == DW_TAG_formal_parameter && dwarf_hasattr(&child, DW_AT_location) == 0;
  });
  return lacks_one ? Parameters::some_missing : Parameters::all_present;
}

std::optional<Dwarf_Die> DwarfUnit::function_entry_at(ElfAddress address) {
  const Scope* scope = split_ ? nullptr : function_at(address);
  return scope != nullptr ? std::optional(scope->die) : std::nullopt;
}

CodeEntries DwarfUnit::entries_at(ElfAddress address) {
  CodeEntries entries{die_, text_attribute(root_, DW_AT_producer), {}};
  for (Scope* scope = function_at(address); scope != nullptr && std::ssize(entries.scopes) < limits::kDwarfDepth;
       scope = inlined_call_at(*scope, address)) {
    entries.scopes.push_back(scope->die);
  }
  return entries;
}

Naming DwarfUnit::name(ElfAddress address, std::string_view function) {
  Naming naming;
  if (Scope* scope = function_at(address)) {
    naming.detail = Detail::inline_chain;
    if (function.empty()) function = names_.name_of(scope->die, style_);
    // Build the chain outermost first. Each frame's line is the call site of the next inlined call.
    for (int depth = 0; depth < limits::kDwarfDepth; ++depth) {
      Scope* call = inlined_call_at(*scope, address);
      naming.chain.back().local_to = scope->local_to;
      if (call == nullptr) break;
      const SourceFrame site = call_site(call->die);
      naming.chain.back() = {function, site.file, site.line, scope->local_to};
      scope = call;
      function = names_.name_of(scope->die, style_);
      naming.chain.emplace_back();
    }
  }

  SourceFrame& innermost = naming.chain.back();
  innermost.function = function;
  int line = 0;
  if (Dwarf_Line* row = dwarf_getsrc_die(&die_, address.value); dwarf_lineno(row, &line) == 0) {
    innermost.file = file_path(dwarf_linesrc(row, nullptr, nullptr));
    innermost.line = static_cast<std::uint32_t>(line);
    naming.detail = std::max(naming.detail, Detail::line);
  }
  std::ranges::reverse(naming.chain);
  return naming;
}

}  // namespace regprof
