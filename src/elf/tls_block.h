#pragma once

// How to find a thread's copy of a 64-bit module's thread-local variables, from outside the process.

#include "elf/elf_file.h"

namespace regprof {

struct TlsBlock {
  enum class Model : std::uint8_t {
    /// It starts `place` bytes from the thread pointer, as a program's own block does.
    fixed,
    /// The word at `place` holds the distance from the thread pointer to byte `slot_offset` of the block.
    distance,
    /// The word at `place` holds the module's index in each thread's vector of blocks, the DTV.
    module,
    /// The word at `place` is a descriptor's argument: a `distance` if the block lies beside the thread pointer, and
    /// else the address of the module's index.
    descriptor,
  };

  Model model = Model::fixed;
  /// But for a fixed block, an address in the file.
  std::uint64_t place = 0;
  std::uint64_t slot_offset = 0;
  std::uint64_t size = 0;
  /// From the thread pointer to the DTV's address, and the size of an entry there.
  std::int32_t dtv_offset = 0;
  std::uint8_t dtv_entry_bytes = 0;
};

/// None if the file has no such variables, never uses them itself, or is not for x86-64 or arm64.
[[nodiscard]] std::optional<TlsBlock> find_tls_block(const ElfFile& elf);

/// Whether it is a program, with or without a fixed address, and not a library.
[[nodiscard]] bool is_program(const ElfFile& elf);

}  // namespace regprof
