#pragma once

#include "elf/elf_file.h"
#include "elf/symbol_table.h"
#include "model/module.h"

namespace regprof::unwind {

/// Null if there is no module, no file or no symbol.
[[nodiscard]] inline const Symbol* symbol_at(const Module* module, FileOffset offset) {
  const ElfFile* elf = module != nullptr ? module->elf() : nullptr;
  const std::optional<ElfAddress> address = elf != nullptr ? elf->address_of(offset) : std::nullopt;
  return address ? module->symbols().find(*address) : nullptr;
}

}  // namespace regprof::unwind
