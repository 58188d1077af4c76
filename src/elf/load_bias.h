#pragma once

#include "elf/elf_file.h"

namespace regprof {

/// What the loader added to the file's addresses, from one executable mapping that begins at `offset`.
[[nodiscard]] std::optional<std::uint64_t> load_bias(const ElfFile& elf, Range<Address> mapping, FileOffset offset);

}  // namespace regprof
