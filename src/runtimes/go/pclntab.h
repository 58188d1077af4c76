#pragma once

#include "elf/elf_file.h"

namespace regprof::go {

/// The table by which Go's runtime names and walks its own stacks, from Go 1.18 on. Stripping leaves it in place.
class Pclntab {
 public:
  /// None if the file has no such table.
  [[nodiscard]] static std::optional<Pclntab> of(const ElfFile& elf);

  struct Function {
    Range<ElfAddress> range;
    std::string_view name;
    /// The encoded sizes of its frame. Empty for a function that Go did not build.
    Bytes frame_sizes;
  };
  [[nodiscard]] std::uint64_t size() const { return count_; }
  /// In address order. None if its description is damaged.
  [[nodiscard]] std::optional<Function> function(std::uint64_t index) const;
  [[nodiscard]] std::optional<Function> function_at(ElfAddress address) const;
  /// How far sp is below its value at the function's entry.
  [[nodiscard]] std::optional<std::int32_t> frame_bytes(const Function& function, ElfAddress address) const;

 private:
  [[nodiscard]] static std::optional<Pclntab> read(ElfRegion region, const ElfFile& elf);
  [[nodiscard]] ElfAddress start_of(std::uint64_t index) const;

  std::endian order_ = std::endian::little;
  ElfAddress text_;
  std::uint64_t count_ = 0;
  /// Distances between instructions are counted in this unit.
  std::uint8_t instruction_bytes_ = 1;
  Bytes names_;
  Bytes runs_;
  /// Pairs of a start and the offset of a description, then the end of the last function, then the descriptions.
  Bytes functions_;
};

}  // namespace regprof::go
