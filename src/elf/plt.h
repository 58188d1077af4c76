#pragma once

#include "elf/elf_file.h"

namespace regprof {

struct PltStub {
  Range<ElfAddress> range;
  /// The symbol that it jumps to. Empty for an IFUNC of the file itself, which only its `resolver` identifies.
  std::string_view target;
  ElfAddress resolver;
};

/// Linkers order and size their stubs differently, so each is decoded to find the GOT slot that it jumps through,
/// and is named by that slot's relocation.
[[nodiscard]] std::vector<PltStub> find_plt_stubs(const ElfFile& elf);

}  // namespace regprof
