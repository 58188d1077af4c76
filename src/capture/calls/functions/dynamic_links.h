#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "elf/elf_file.h"

namespace regprof {

/// A GOT entry or a pointer in data, which the dynamic loader fills with a function's address.
struct BindingSlot {
  ElfAddress address;
  /// The value in the file. Until the slot is bound it holds this, or this plus the module's load bias.
  std::uint64_t unbound = 0;
  /// It is one of the program's own pointers, not in the GOT, so the program may change it.
  bool is_variable = false;
};

/// One entry of .dynsym.
struct DynamicSymbol {
  /// Empty if it has none.
  std::string_view version;
  /// None for a symbol that another module defines.
  std::optional<ElfAddress> address;
  std::vector<BindingSlot> slots;
};

/// A module's dynamic symbols, imported and exported, with the slots that their relocations fill.
struct DynamicLinks {
  explicit DynamicLinks(const ElfFile& elf);

  /// By name.
  std::unordered_map<std::string_view, std::vector<DynamicSymbol>> symbols;
  /// The IRELATIVE relocations, by which the module calls its own IFUNCs: each resolver's address, and the slot that it
  /// fills.
  std::vector<std::pair<ElfAddress, BindingSlot>> ifunc_slots;

  [[nodiscard]] std::span<const DynamicSymbol> named(std::string_view name) const;
};

}  // namespace regprof
