#pragma once

#include "unwind/cfi/cfi_table.h"

namespace regprof::unwind {

/// The table by which Go's runtime walks its own stacks, from Go 1.18 on. It gives the size of the frame at every
/// instruction. The linker derives .debug_frame from it, and stripping removes only that.
class GoTable {
 public:
  /// None if the file has no such table.
  [[nodiscard]] static std::optional<GoTable> of(const ElfFile& elf, const AbiInfo& abi);

  struct Function {
    Range<ElfAddress> range;
    std::string_view name;
    /// The encoded sizes of its frame. Empty for a function that Go did not build.
    Bytes frame_sizes;
  };
  [[nodiscard]] std::optional<Function> function_at(ElfAddress address) const;
  [[nodiscard]] std::optional<CfiTable::Match> find(ElfAddress address, StepPool& pool) const;

 private:
  [[nodiscard]] static std::optional<GoTable> read(ElfRegion region, const ElfFile& elf, const AbiInfo& abi);
  [[nodiscard]] ElfAddress start_of(std::uint64_t index) const;
  [[nodiscard]] Step step_for(std::int32_t frame_bytes) const;

  const AbiInfo* abi_ = nullptr;
  ElfAddress text_;
  std::uint64_t count_ = 0;
  /// Distances between instructions are counted in this unit.
  std::uint8_t instruction_bytes_ = 1;
  Bytes names_;
  Bytes runs_;
  /// Pairs of a start and the offset of a description, then the end of the last function, then the descriptions.
  Bytes functions_;
};

}  // namespace regprof::unwind
