#include "symbols/data/variable_names.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

#include "elf/load_bias.h"
#include "model/module.h"
#include "symbols/demangle/demangle.h"

namespace regprof {

std::string name_with_offset(std::string_view name, std::uint64_t offset) {
  return offset == 0 ? std::string(name) : fmt::format("{}+{:#x}", name, offset);
}

std::string VariableNames::name_of(Address address, const AddressSpace& process) {
  // A recording has only executable mappings, but a module's data has the same load bias as its code.
  for (const Mapping& code : process.mappings()) {
    const ElfFile* elf = code.module->kind() == ModuleKind::file ? code.module->elf() : nullptr;
    const auto bias = elf != nullptr ? load_bias(*elf, code.range, code.offset) : std::nullopt;
    if (!bias) continue;
    const ElfAddress linked{address.value - *bias};
    const auto holds_it = [&](const ElfSection& section) {
      return (section.flags & SHF_ALLOC) != 0 && section.range.contains(linked);
    };
    if (std::ranges::none_of(elf->sections(), holds_it)) continue;
    const DataSymbols& variables = variables_.try_emplace(code.module, elf, code.module->debug_elf()).first->second;
    if (const DataSymbol* variable = variables.find(linked))
      return name_with_offset(demangle(variable->name), linked - variable->range.start);
  }
  return {};
}

}  // namespace regprof
