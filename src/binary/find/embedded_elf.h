#pragma once

// A library can be loaded from the middle of another file: an archive, or the program that it was appended to. Its
// module then has the path "FILE!0xSTART", and offsets that count from its own start.

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "elf/elf_file.h"

namespace regprof {

struct EmbeddedPath {
  std::string_view file;
  /// Zero for an ordinary path.
  std::uint64_t start = 0;
};

[[nodiscard]] EmbeddedPath split_embedded_path(std::string_view path);
[[nodiscard]] std::string embedded_path(std::string_view file, std::uint64_t start);

/// Where the ELF file starts whose code is mapped from `offset` of `file`. None if that is at zero, or there is none.
[[nodiscard]] std::optional<std::uint64_t> find_embedded_elf(int file, FileOffset offset);

}  // namespace regprof
