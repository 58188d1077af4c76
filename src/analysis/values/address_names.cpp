#include "analysis/values/address_names.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

#include "elf/elf_symbols.h"
#include "elf/load_bias.h"
#include "symbols/demangle/demangle.h"

namespace regprof {
namespace {

std::string name_with_offset(std::string_view name, std::uint64_t offset) {
  return offset == 0 ? std::string(name) : fmt::format("{}+{:#x}", name, offset);
}

}  // namespace

const std::vector<AddressNames::Variable>& AddressNames::variables_of(const Module& module) {
  const auto [entry, is_new] = variables_.try_emplace(&module);
  std::vector<Variable>& variables = entry->second;
  if (!is_new) return variables;
  for (const ElfFile* elf : {module.debug_elf(), module.elf()}) {
    for (const std::uint32_t type : {std::uint32_t{SHT_SYMTAB}, std::uint32_t{SHT_DYNSYM}}) {
      if (elf == nullptr) break;
      const ElfSymbols table(*elf, type);
      for (std::size_t i = 0; i < table.size(); ++i) {
        const ElfSymbol symbol = table[i];
        if (symbol.type != STT_OBJECT || symbol.section == SHN_UNDEF || symbol.size == 0) continue;
        const std::string_view name = table.name_of(symbol);
        variables.push_back({{{symbol.value}, {symbol.value + symbol.size}}, name.substr(0, name.find('@'))});
      }
    }
  }
  std::ranges::sort(variables, {},
                    [](const Variable& variable) { return std::pair(variable.range.start, variable.name); });
  return variables;
}

std::string AddressNames::name_of(Address address, const Sample& sample) {
  const AddressSpace& process = *sample.user_space;
  for (const auto& [space, mode] :
       {std::pair(&process, Mode::user), std::pair(sample.kernel_space.get(), Mode::kernel)}) {
    const Mapping* code = space->find(address);
    if (code == nullptr) continue;
    const Frame frame{address, code->module, code->offset_of(address), mode};
    const Location& location = sample.names->locate(frame, sample.owner());
    if (location.function_start && !location.chain.back().function.empty()) {
      return name_with_offset(location.chain.back().function, frame.offset - *location.function_start);
    }
  }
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
    const std::vector<Variable>& variables = variables_of(*code.module);
    const auto after =
        std::ranges::upper_bound(variables, linked, {}, [](auto& variable) { return variable.range.start; });
    if (after != variables.begin() && after[-1].range.contains(linked)) {
      return name_with_offset(demangle(after[-1].name), linked - after[-1].range.start);
    }
  }
  return {};
}

}  // namespace regprof
