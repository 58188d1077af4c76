#pragma once

#include "elf/elf_file.h"

namespace regprof {

/// The vDSO that the running kernel gives to 64-bit or to 32-bit tasks. Null if it has none.
[[nodiscard]] std::unique_ptr<ElfFile> running_vdso(bool is_64_bit);

/// The vDSO of a live task, from its memory. Null if the task has gone or may not be read.
[[nodiscard]] std::unique_ptr<ElfFile> vdso_of_task(std::uint32_t pid, Range<Address> mapping);

}  // namespace regprof
