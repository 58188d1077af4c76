#pragma once

#include <string_view>
#include <vector>

#include "elf/elf_file.h"
#include "elf/symbol_table.h"

namespace regprof {

struct AllocatorFunction {
  const Symbol* symbol = nullptr;
  /// Its signature, by the name of one function that has it. The library has a `hook_KIND` for each.
  std::string_view kind;
  /// It is an operator new.
  bool may_throw = false;

  /// Whether blocks would look unfreed without it.
  [[nodiscard]] bool releases() const {
    return kind == "free" || kind == "realloc" || kind == "munmap" || kind == "mremap";
  }
};

/// One for each address. Empty unless the file has a malloc. The mmap family comes only `with_mappings`.
[[nodiscard]] std::vector<AllocatorFunction> find_allocator_functions(const SymbolTable& symbols, bool with_mappings);

/// Whether a program's symbol table has a malloc, under any of the names that allocators give it.
[[nodiscard]] bool has_own_allocator(const ElfFile& program);
/// Whether it runs without a dynamic linker, and is none itself.
[[nodiscard]] bool is_static_program(const ElfFile& program);

}  // namespace regprof
