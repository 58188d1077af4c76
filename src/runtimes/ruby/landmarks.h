#pragma once

// Finds what Ruby does not export, in a file that may be stripped. It is a little-endian, 64-bit one.

#include "elf/elf_file.h"
#include "runtimes/ruby/bpf_layout.h"

namespace regprof::ruby {

/// Sets the layout's fields about thread-local variables.
[[nodiscard]] bool find_thread_locals(const ElfFile& elf, ruby_layout& layout);

/// vm_exec_core. It also sets the layout's `entry_functions`.
[[nodiscard]] std::optional<Range<ElfAddress>> find_loop(const ElfFile& elf, ruby_layout& layout);

/// ruby_global_symbols.
[[nodiscard]] std::optional<ElfAddress> find_symbol_table(const ElfFile& elf);

}  // namespace regprof::ruby
