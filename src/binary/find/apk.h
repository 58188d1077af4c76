#pragma once

#include "elf/elf_file.h"

namespace regprof {

/// As ElfFile::open, but "app.apk!/lib/x.so" names a library inside an Android package. Only libraries that are stored
/// without compression can be mapped, so only those are found.
[[nodiscard]] std::unique_ptr<ElfFile> open_possibly_in_apk(const std::string& path, const std::string& root);

}  // namespace regprof
