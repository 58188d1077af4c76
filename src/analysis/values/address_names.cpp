#include "analysis/values/address_names.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

#include "elf/load_bias.h"
#include "symbols/demangle/demangle.h"

namespace regprof {
namespace {

std::string name_with_offset(std::string_view name, std::uint64_t offset) {
  return offset == 0 ? std::string(name) : fmt::format("{}+{:#x}", name, offset);
}

}  // namespace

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
    const DataSymbols& variables = variables_.try_emplace(code.module, elf, code.module->debug_elf()).first->second;
    if (const DataSymbol* variable = variables.find(linked))
      return name_with_offset(demangle(variable->name), linked - variable->range.start);
  }
  return {};
}

}  // namespace regprof
