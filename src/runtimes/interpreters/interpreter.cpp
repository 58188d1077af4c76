#include "runtimes/interpreters/interpreter.h"

#include <elf.h>

#include "elf/elf_symbols.h"

namespace regprof {

std::optional<Range<ElfAddress>> defined_symbol(const ElfFile& elf, std::string_view name) {
  for (const std::uint32_t table : {std::uint32_t{SHT_DYNSYM}, std::uint32_t{SHT_SYMTAB}}) {
    const ElfSymbols symbols(elf, table);
    for (std::size_t index = 0; index < symbols.size(); ++index) {
      const ElfSymbol symbol = symbols[index];
      if (symbol.section != SHN_UNDEF && symbols.name_of(symbol) == name) {
        return Range<ElfAddress>{{symbol.value}, {symbol.value + symbol.size}};
      }
    }
  }
  return std::nullopt;
}

}  // namespace regprof
