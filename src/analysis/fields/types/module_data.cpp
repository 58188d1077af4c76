#include "analysis/fields/types/module_data.h"

#include <elf.h>

#include <algorithm>

#include "elf/symbol_table.h"
#include "elf/tls_block.h"
#include "symbols/demangle/demangle.h"

namespace regprof::fields {
namespace {

/// Only the main program's block is at a fixed distance from the thread pointer.
std::optional<std::int64_t> thread_block_offset(const ElfFile& elf) {
  const std::optional<TlsBlock> block = is_program(elf) ? find_tls_block(elf) : std::nullopt;
  return block ? std::optional(static_cast<std::int64_t>(block->place)) : std::nullopt;
}

}  // namespace

ModuleData::ModuleData(const Module& module)
    : module_(module),
      image_(*module.elf()),
      info_(DataInfo::open(module, ignored_warnings_)),
      shapes_(info_.get()),
      thread_block_(thread_block_offset(*module.elf())) {}

PlacedVariable ModuleData::place_in(const GlobalVariable& global, std::uint64_t offset) {
  const auto [entry, is_new] = globals_.try_emplace(&global);
  if (is_new) entry->second = {&shapes_.of(global.type()), *keep(info_->qualified_name(global.die))};
  return {entry->second.shape, entry->second.name, static_cast<std::int64_t>(offset)};
}

std::optional<PlacedVariable> ModuleData::global_at(ElfAddress address) {
  const GlobalVariable* global = info_ ? info_->global_at(address) : nullptr;
  if (global == nullptr) return symbol_at(STT_OBJECT, address);
  const PlacedVariable variable = place_in(*global, address - global->address);
  // -g1 gives no types.
  return variable.shape->size != 0 ? variable : symbol_at(STT_OBJECT, address);
}

std::optional<PlacedVariable> ModuleData::symbol_at(std::uint8_t type, ElfAddress address) {
  if (!symbols_) symbols_.emplace(module_.elf(), module_.debug_elf());
  const DataSymbol* found = symbols_->find(address, type == STT_TLS);
  if (found == nullptr) return std::nullopt;
  const DataSymbol& symbol = *found;
  return PlacedVariable{&shapes_.bytes(static_cast<std::int64_t>(symbol.range.size())), *keep(demangle(symbol.name)),
                        static_cast<std::int64_t>(address - symbol.range.start)};
}

std::optional<PlacedVariable> ModuleData::thread_local_at(std::int64_t offset) {
  if (!thread_block_) return std::nullopt;
  const ElfAddress in_block =
      ElfAddress{static_cast<std::uint64_t>(offset)} - static_cast<std::uint64_t>(*thread_block_);
  const std::span<const GlobalVariable> globals = info_ ? info_->globals() : std::span<const GlobalVariable>{};
  const auto after = std::ranges::upper_bound(globals, std::pair(true, in_block), {}, [](const GlobalVariable& global) {
    return std::pair(global.is_thread_local, global.address);
  });
  if (after != globals.begin() && after[-1].is_thread_local) {
    const PlacedVariable variable = place_in(after[-1], in_block - after[-1].address);
    if (variable.offset >= 0 && variable.offset < variable.shape->size) return variable;
  }
  // On arm64 the compilers give thread-locals no location.
  return symbol_at(STT_TLS, in_block);
}

bool ModuleData::is_constant(ElfAddress address) const {
  return std::ranges::any_of(image_.elf().sections(), [&](const ElfSection& section) {
    return (section.flags & SHF_ALLOC) != 0 && section.range.contains(address) &&
           ((section.flags & SHF_WRITE) == 0 || section.name.starts_with(".got") || section.name == ".data.rel.ro");
  });
}

const Shape* ModuleData::result_pointee(ElfAddress address) {
  const auto [entry, is_new] = results_.try_emplace(address);
  if (!is_new || !info_) return entry->second;
  // Functions that were folded into one need not have one type.
  const Symbol* symbol = module_.symbols().find(address);
  if (symbol == nullptr || symbol->range.start != address) return nullptr;
  const auto is_namesake = [&](const Symbol& alias) { return alias.name == symbol->name; };
  if (!std::ranges::all_of(module_.symbols().aliases_of(*symbol), is_namesake)) return nullptr;
  const std::vector<Dwarf_Die> scopes = info_->scopes_at(address);
  const Shape* result = scopes.empty() ? nullptr : &shapes_.of(DataType::of(scopes.front()));
  if (result != nullptr && result->kind == Shape::Kind::pointer) entry->second = &shapes_.pointee(*result);
  return entry->second;
}

}  // namespace regprof::fields
