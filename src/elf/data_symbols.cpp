#include "elf/data_symbols.h"

#include <elf.h>

#include <algorithm>

#include "elf/elf_symbols.h"

namespace regprof {

DataSymbols::DataSymbols(const ElfFile* elf, const ElfFile* debug_elf) {
  constexpr std::uint64_t kLargestVariable = std::uint64_t{1} << 40;
  for (const ElfFile* file : {debug_elf, elf}) {
    for (const std::uint32_t type : {std::uint32_t{SHT_SYMTAB}, std::uint32_t{SHT_DYNSYM}}) {
      if (file == nullptr) break;
      const ElfSymbols table(*file, type);
      for (std::size_t index = 0; index < table.size(); ++index) {
        const ElfSymbol symbol = table[index];
        const bool is_data = symbol.type == STT_OBJECT || symbol.type == STT_TLS;
        if (!is_data || symbol.section == SHN_UNDEF || symbol.size == 0 || symbol.size >= kLargestVariable) continue;
        const std::string_view name = table.name_of(symbol);
        symbols_.push_back(
            {name.substr(0, name.find('@')), {{symbol.value}, {symbol.value + symbol.size}}, symbol.type == STT_TLS});
      }
    }
  }
  std::ranges::sort(symbols_, {}, [](const DataSymbol& symbol) {
    return std::tuple(symbol.is_thread_local, symbol.range.start, symbol.name);
  });
}

const DataSymbol* DataSymbols::find(ElfAddress address, bool is_thread_local) const {
  const auto after = std::ranges::upper_bound(
      symbols_, std::pair(is_thread_local, address), {},
      [](const DataSymbol& symbol) { return std::pair(symbol.is_thread_local, symbol.range.start); });
  const bool holds_it =
      after != symbols_.begin() && after[-1].is_thread_local == is_thread_local && after[-1].range.contains(address);
  return holds_it ? &after[-1] : nullptr;
}

}  // namespace regprof
