#pragma once

#include <absl/container/flat_hash_map.h>

#include "elf/elf_file.h"

namespace regprof::fields {

/// A module's memory as the loader leaves it, as far as the file tells.
class Image {
 public:
  /// `elf` is a 64-bit little-endian file, and outlives the image.
  explicit Image(const ElfFile& elf);

  [[nodiscard]] const ElfFile& elf() const { return elf_; }
  /// The pointer that is first stored at `address`, if it leads into this module.
  [[nodiscard]] std::optional<ElfAddress> pointer_at(ElfAddress address) const;
  [[nodiscard]] bool is_in_global_offset_table(ElfAddress address) const;
  /// Whether a constant in the code can be an address, as it can in a program that is not position-independent.
  [[nodiscard]] bool is_absolute_address(std::int64_t constant) const;

 private:
  const ElfFile& elf_;
  absl::flat_hash_map<ElfAddress, ElfAddress> relocated_;
  Range<ElfAddress> offset_table_;
  Range<ElfAddress> absolute_;
};

}  // namespace regprof::fields
