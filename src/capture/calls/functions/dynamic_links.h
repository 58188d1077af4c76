#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "elf/elf_file.h"

namespace regprof {

/// A word that the loader fills with a function's address.
struct BindingSlot {
  ElfAddress address;
  /// What the file holds there. Until it is bound, the word is this, or this moved with the module.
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

/// What a module gives to and asks of the dynamic loader.
struct DynamicLinks {
  explicit DynamicLinks(const ElfFile& elf);

  /// By name.
  std::unordered_map<std::string_view, std::vector<DynamicSymbol>> symbols;
  /// The module's own uses of its IFUNCs, each after the resolver that fills it.
  std::vector<std::pair<ElfAddress, BindingSlot>> ifunc_slots;

  [[nodiscard]] std::span<const DynamicSymbol> named(std::string_view name) const;
};

}  // namespace regprof
