#include "variables/compile/function_scope.h"

#include <dwarf.h>

#include <algorithm>
#include <ranges>

#include "symbols/dwarf/dwarf_image.h"

namespace regprof {
namespace {

void add_declared_in(Dwarf_Die scope, std::vector<FunctionScope::Declared>& variables) {
  for (const LocalVariable& variable : DataInfo::variables_of(scope)) {
    // An `extern` in a function only tells of a global.
    Dwarf_Die die = variable.die;
    if (dwarf_hasattr_integrate(&die, DW_AT_declaration) == 0) variables.push_back({variable, scope});
  }
}

void add_with_blocks(Dwarf_Die scope, std::vector<FunctionScope::Declared>& variables) {
  add_declared_in(scope, variables);
  for_each_descendant(scope, [&](Dwarf_Die child, auto /*path*/) {
    const bool is_block = dwarf_tag(&child) == DW_TAG_lexical_block;
    if (is_block) add_declared_in(child, variables);
    return is_block;
  });
}

/// A copy leaves out the variables that were optimised away, and its origin has them all.
void add_all(Dwarf_Die function, std::vector<FunctionScope::Declared>& variables) {
  add_with_blocks(function, variables);
  if (dwarf_hasattr(&function, DW_AT_abstract_origin) != 0 && step_to_origin(function))
    add_with_blocks(function, variables);
}

}  // namespace

FunctionScope FunctionScope::at(const PlacedModule& module, const FunctionCode& code, ElfAddress address,
                                Moment moment) {
  FunctionScope scope{module, code.copy, address, moment};
  if (!code.copy) return scope;
  const std::vector<Dwarf_Die> around = module.data->info()->scopes_at(address);
  const auto own = std::ranges::find(around, code.copy->die.addr, &Dwarf_Die::addr);
  const auto is_callee = [](Dwarf_Die die) { return dwarf_tag(&die) == DW_TAG_inlined_subroutine; };
  const auto end = own == around.end() ? own : std::find_if(own + 1, around.end(), is_callee);
  // Only parameters have a value at the entry, whatever blocks begin there.
  for (const Dwarf_Die& block : std::ranges::subrange(own, end) | std::views::reverse) {
    if (moment != Moment::entry || block.addr == own->addr) add_declared_in(block, scope.variables);
  }
  scope.visible = scope.variables.size();
  add_all(code.copy->die, scope.variables);
  return scope;
}

std::optional<FunctionScope> FunctionScope::at_probe(const PlacedModule& module, ElfAddress address) {
  const ElfFile& elf = module.data->elf();
  const std::vector<UsdtProbe> probes = usdt_probes(elf);
  const UsdtProbe* probe = find_usdt_probe(probes, address);
  if (probe == nullptr) return std::nullopt;
  FunctionScope scope{module, std::nullopt, address, Moment::entry};
  scope.probe_arguments = parse_usdt_arguments(probe->arguments, elf.abi().value());
  return scope;
}

FunctionScope FunctionScope::anywhere(const PlacedModule& module, const FunctionCode& code) {
  FunctionScope scope{module, code.copy, {}};
  if (code.copy) add_all(code.copy->die, scope.variables);
  scope.visible = scope.variables.size();
  return scope;
}

const FunctionScope::Declared* FunctionScope::find(std::string_view name) const {
  const auto found = std::ranges::find(variables, name, [](const Declared& each) { return each.variable.name(); });
  return found != variables.end() ? &*found : nullptr;
}

}  // namespace regprof
