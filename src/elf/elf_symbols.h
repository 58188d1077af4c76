#pragma once

#include "elf/elf_file.h"

namespace regprof {

/// One entry of an ELF symbol table, whatever the file's class and byte order.
struct ElfSymbol {
  std::uint32_t name_offset = 0;
  std::uint64_t value = 0;
  std::uint64_t size = 0;
  std::uint8_t type = 0;
  std::uint8_t binding = 0;
  std::uint16_t section = 0;
};

/// A view of .symtab or .dynsym.
class ElfSymbols {
 public:
  /// `table_type` is SHT_SYMTAB or SHT_DYNSYM. The latter is also found without section headers.
  ElfSymbols(const ElfFile& elf, std::uint32_t table_type);

  [[nodiscard]] std::size_t size() const { return entries_.size() / entry_size(); }
  /// All zero past the end.
  [[nodiscard]] ElfSymbol operator[](std::size_t index) const;
  [[nodiscard]] std::string_view name_of(const ElfSymbol& symbol) const;
  /// Whether the linker hides this version of the symbol from new programs.
  [[nodiscard]] bool is_hidden_version(std::size_t index) const;

 private:
  [[nodiscard]] std::size_t entry_size() const { return is_64_bit_ ? 24 : 16; }
  void find_through_dynamic_segment(const ElfFile& elf);

  bool is_64_bit_;
  std::endian order_;
  Bytes entries_;
  Bytes names_;
  Bytes versions_;
};

}  // namespace regprof
