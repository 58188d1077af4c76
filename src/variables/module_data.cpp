#include "variables/module_data.h"

#include <dwarf.h>
#include <elf.h>

#include <algorithm>

#include "base/text/text.h"
#include "elf/load_bias.h"
#include "elf/tls_block.h"
#include "symbols/demangle/demangle.h"
#include "symbols/dwarf/dwarf_unit.h"

namespace regprof {
namespace {

/// Without the tag that libstdc++'s strings add.
std::string source_name(std::string_view symbol) {
  const std::string name = demangle(symbol);
  return name.substr(0, name.find("[abi:"));
}

/// What a symbol has in it, however it is mangled.
std::string_view last_word(std::string_view name) { return name.substr(name.find_last_of(":.") + 1); }

/// The parentheses in Go's "main.(*Server).serve" are no parameters.
std::string_view without_parameters(std::string_view name) {
  return name.find(".(") == std::string_view::npos ? name.substr(0, name.find('(')) : name;
}

FunctionCode code_of_copy(const FunctionCopy& copy) {
  FunctionCode code{copy};
  for_each_range(copy.die, nullptr, [&](Range<ElfAddress> range) { code.ranges.push_back(range); });
  // A function's cold part is listed after the part with its entry.
  if (!copy.is_inlined() && !code.ranges.empty()) code.entry = code.ranges.front().start;
  return code;
}

}  // namespace

std::string source_file_of(Dwarf_Die die) {
  // After LTO, only an entry's origin is in the unit of its source file.
  for (int step = 0; step < limits::kDwarfReferences && dwarf_hasattr(&die, DW_AT_abstract_origin) != 0; ++step)
    step_to_origin(die);
  Dwarf_Die unit;
  if (dwarf_diecu(&die, &unit, nullptr, nullptr) == nullptr) return {};
  return std::string(base_name(text_attribute(unit, DW_AT_name)));
}

bool FunctionCode::contains(ElfAddress address) const {
  return std::ranges::any_of(ranges, [&](Range<ElfAddress> range) { return range.contains(address); });
}

DataInfo* ModuleData::info() {
  if (!info_) info_ = DataInfo::open(module_, diagnostics_);
  return info_->get();
}

const std::vector<Global>& ModuleData::globals_named(const std::string& name, const std::string& file) {
  const auto [entry, is_new] = globals_.try_emplace({name, file});
  if (is_new) entry->second = find_globals(name, file);
  return entry->second;
}

std::vector<Global> ModuleData::find_globals(const std::string& name, const std::string& file) {
  std::map<std::pair<bool, ElfAddress>, Global> found;
  bool is_mentioned = false;
  for (const DataSymbol& symbol : symbols().all()) {
    if (symbol.name.find(last_word(name)) == std::string_view::npos) continue;
    is_mentioned = true;
    const std::string full_name = source_name(symbol.name);
    if (!file.empty() || !is_short_for(name, full_name)) continue;
    found[{symbol.is_thread_local, symbol.range.start}] = {symbol.range.start, symbol.is_thread_local, std::nullopt,
                                                           symbol.range.size(), full_name};
  }

  if (DataInfo* dwarf = is_mentioned || is_program(elf()) ? info() : nullptr) {
    for (auto& [place, global] : found) {
      if (global.is_thread_local) global.type = dwarf->type_of_unplaced(global.full_name);
    }
    for (const GlobalVariable& variable : dwarf->globals_named(name)) {
      const std::string source = source_file_of(variable.die);
      if (!file.empty() && source != base_name(file)) continue;
      Dwarf_Die die = variable.die;
      const bool is_static = dwarf_hasattr_integrate(&die, DW_AT_external) == 0;
      found[{variable.is_thread_local, variable.address}] = {
          variable.address, variable.is_thread_local, variable.type(), 0,
          (is_static ? source + ":" : "") + dwarf->qualified_name(die)};
    }
  }
  std::vector<Global> globals;
  globals.reserve(found.size());
  for (const auto& [place, global] : found) globals.push_back(global);
  // As in the language, a whole name means the one outside every namespace and file.
  if (std::ranges::count(globals, name, &Global::full_name) != 0)
    std::erase_if(globals, [&](const Global& global) { return global.full_name != name; });
  return globals;
}

const std::vector<FunctionCode>& ModuleData::code_of(const FunctionName& function) {
  const auto [entry, is_new] = functions_.try_emplace(function.typed());
  if (is_new && function.matches_module(module_.path())) entry->second = find_code(function);
  return entry->second;
}

/// It saves reading all of libc's debug info for each name that is not there.
bool ModuleData::may_have_inlined(std::string_view name) const {
  if (is_program(elf())) return true;
  const ElfFile& file = module_.debug_elf() != nullptr ? *module_.debug_elf() : elf();
  return text_of(section_bytes(file, ".debug_str")).find(std::string(last_word(name)) + '\0') != std::string_view::npos;
}

std::vector<FunctionCode> ModuleData::find_code(const FunctionName& function) {
  std::map<ElfAddress, const Symbol*> symbols;
  for (const Symbol& symbol : module_.symbols().all()) {
    if (!symbol.is_plt_stub && !symbol.is_ifunc && function.matches_symbol(symbol.name))
      symbols.emplace(symbol.range.start, &symbol);
  }
  const std::string_view name = without_parameters(function.name());
  const bool names_overload = name.size() != function.name().size();
  DataInfo* dwarf = !symbols.empty() || may_have_inlined(name) ? info() : nullptr;

  std::vector<FunctionCode> found;
  for (const FunctionCopy& copy :
       dwarf != nullptr && !names_overload ? dwarf->copies_of(name) : std::vector<FunctionCopy>{}) {
    const FunctionCode& code = found.emplace_back(code_of_copy(copy));
    if (code.entry) symbols.erase(*code.entry);
  }
  // DWARF can know a function by another name than its symbol, as it does glibc's.
  for (const auto& [start, symbol] : symbols) {
    FunctionCode& code = found.emplace_back(code_at_entry(start));
    if (code.ranges.empty()) code.ranges = {symbol->range};
  }
  return found;
}

FunctionCode ModuleData::code_at_entry(ElfAddress entry) {
  const std::vector<Dwarf_Die> scopes = info() != nullptr ? info()->scopes_at(entry) : std::vector<Dwarf_Die>{};
  FunctionCode code = scopes.empty() ? FunctionCode{} : code_of_copy({scopes.front(), scopes.front()});
  return code.entry == entry ? code : FunctionCode{.entry = entry};
}

const DataSymbols& ModuleData::symbols() {
  if (!symbols_) symbols_.emplace(module_.elf(), module_.debug_elf());
  return *symbols_;
}

std::vector<std::string> ModuleData::global_names() {
  std::vector<std::string> names;
  for (const DataSymbol& symbol : symbols().all()) names.push_back(source_name(symbol.name));
  return names;
}

std::vector<std::string> ModuleData::function_names() {
  std::vector<std::string> names;
  for (const Symbol& symbol : module_.symbols().all()) {
    if (!symbol.is_plt_stub) names.emplace_back(without_parameters(demangle(without_clone_suffix(symbol.name))));
  }
  if (DataInfo* dwarf = is_program(elf()) ? info() : nullptr) {
    for (const std::string_view name : dwarf->function_names()) names.emplace_back(name);
  }
  return names;
}

Bytes ModuleData::constants_at(ElfAddress address) const {
  for (const ElfSection& section : elf().sections()) {
    const bool is_constant = (section.flags & (SHF_ALLOC | SHF_WRITE)) == SHF_ALLOC;
    if (is_constant && address - section.range.start < section.stored.size())
      return section.stored.subspan(address - section.range.start);
  }
  return {};
}

Bytes constants_at(const PlacedModules& modules, Address address) {
  for (const PlacedModule& module : modules) {
    if (const Bytes bytes = module.data->constants_at({address.value - module.bias}); !bytes.empty()) return bytes;
  }
  return {};
}

ModuleData* ModuleDataCache::find(const Module& module) {
  if (module.kind() != ModuleKind::file || module.elf() == nullptr || !module.elf()->abi()) return nullptr;
  if (const auto known = modules_.find(&module); known != modules_.end() && !known->second.first.expired())
    return known->second.second.get();
  std::erase_if(modules_, [](const auto& entry) { return entry.second.first.expired(); });
  auto& [owner, data] =
      modules_[&module] = {module.weak_from_this(), std::make_unique<ModuleData>(module, diagnostics_)};
  return data.get();
}

void ModuleDataCache::add(PlacedModules& modules, const Module& module, std::uint64_t bias) {
  const PlacedModule placed{find(module), bias};
  if (placed.data == nullptr || std::ranges::count(modules, placed) != 0) return;
  modules.insert(is_program(placed.data->elf()) ? modules.begin() : modules.end(), placed);
}

PlacedModules ModuleDataCache::modules_in(const AddressSpace& space) {
  PlacedModules modules;
  for (const Mapping& mapping : space.mappings()) {
    const ModuleData* data = mapping.module != nullptr ? find(*mapping.module) : nullptr;
    const auto bias = data != nullptr ? load_bias(data->elf(), mapping.range, mapping.offset) : std::nullopt;
    if (bias) add(modules, *mapping.module, *bias);
  }
  return modules;
}

}  // namespace regprof
