#include "analysis/fields/types/module_data.h"

#include <elf.h>

#include <algorithm>

#include "elf/elf_symbols.h"
#include "elf/symbol_table.h"
#include "symbols/demangle/demangle.h"

namespace regprof::fields {
namespace {

/// x86-64 puts the main program's block just below the thread pointer, and arm64 after two words above it.
std::optional<std::int64_t> thread_block_offset(const ElfFile& elf) {
  if (elf.type() != ET_EXEC && !elf.segment(PT_INTERP)) return std::nullopt;
  const Bytes file = elf.bytes();
  Elf64_Ehdr header{};
  if (file.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, file.data(), sizeof header);
  for (std::uint64_t index = 0; index < header.e_phnum; ++index) {
    Elf64_Phdr segment{};
    const std::uint64_t at = header.e_phoff + index * sizeof segment;
    if (at > file.size() - sizeof segment) break;
    std::memcpy(&segment, file.data() + at, sizeof segment);
    if (segment.p_type != PT_TLS || segment.p_align == 0) continue;
    const auto aligned = [&](std::uint64_t size) { return (size + segment.p_align - 1) & ~(segment.p_align - 1); };
    return static_cast<std::int64_t>(elf.abi() == Abi::arm64 ? aligned(16) : 0 - aligned(segment.p_memsz));
  }
  return std::nullopt;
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

std::vector<ModuleData::DataSymbol> ModuleData::read_symbols(std::uint8_t type) const {
  std::vector<DataSymbol> symbols;
  for (const ElfFile* elf : {module_.debug_elf(), module_.elf()}) {
    for (const std::uint32_t table_type : {std::uint32_t{SHT_SYMTAB}, std::uint32_t{SHT_DYNSYM}}) {
      if (elf == nullptr) break;
      const ElfSymbols table(*elf, table_type);
      for (std::size_t index = 0; index < table.size(); ++index) {
        const ElfSymbol symbol = table[index];
        if (symbol.type != type || symbol.section == SHN_UNDEF || symbol.size == 0 || symbol.size >> 40 != 0) continue;
        const std::string_view name = table.name_of(symbol);
        symbols.push_back({{{symbol.value}, {symbol.value + symbol.size}}, name.substr(0, name.find('@'))});
      }
    }
  }
  std::ranges::sort(symbols, {}, [](const DataSymbol& symbol) { return std::pair(symbol.range.start, symbol.name); });
  return symbols;
}

std::optional<PlacedVariable> ModuleData::symbol_at(std::uint8_t type, ElfAddress address) {
  if (!symbols_.contains(type)) symbols_[type] = read_symbols(type);
  const std::vector<DataSymbol>& symbols = symbols_[type];
  const auto after =
      std::ranges::upper_bound(symbols, address, {}, [](const DataSymbol& symbol) { return symbol.range.start; });
  if (after == symbols.begin() || !after[-1].range.contains(address)) return std::nullopt;
  const DataSymbol& symbol = after[-1];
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
