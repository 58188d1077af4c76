#pragma once

#include <memory>
#include <optional>

#include "elf/elf_file.h"
#include "perfdata/records/record.h"

namespace regprof {

/// Whether a running process has the bytes of `elf` from `offset` on in `range`. None if its memory cannot be read.
[[nodiscard]] std::optional<bool> holds_copy_of(std::uint32_t pid, Range<Address> range, const ElfFile& elf,
                                                FileOffset offset);

/// Puts a mapped ELF file together again from a running process's memory, for when the file itself is out of reach.
/// That gives its code, its unwind tables and the symbols that it exports. Null if it cannot be read.
[[nodiscard]] std::unique_ptr<ElfFile> elf_from_memory(const MmapRecord& mapping);

}  // namespace regprof
