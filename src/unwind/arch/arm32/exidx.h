#pragma once

// ARM's exception tables (EHABI). They describe a function's body, but not its prologue or its epilogues.

#include "elf/elf_file.h"
#include "unwind/step.h"

namespace regprof::unwind {

/// Runs unwind opcodes. None if they refuse to unwind, are reserved, or do not fit in a step.
[[nodiscard]] std::optional<Step> compile_exidx_opcodes(Bytes opcodes);

class ExidxTable {
 public:
  /// None if the file has no .ARM.exidx.
  [[nodiscard]] static std::optional<ExidxTable> of(const ElfFile& elf);

  /// `extab` holds the entries that are too long for the index.
  ExidxTable(ElfRegion index, ElfRegion extab) : index_(index), extab_(extab) {}

  /// Both give none for code that is marked CANTUNWIND. Linkers merge neighbours whose entries are equal.
  [[nodiscard]] std::optional<Range<ElfAddress>> function_range(ElfAddress address) const;
  [[nodiscard]] std::optional<Step> find(ElfAddress address) const;

 private:
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::uint32_t word(std::size_t entry, std::size_t field) const;
  /// Where a field that holds a 31-bit distance points.
  [[nodiscard]] ElfAddress target(std::size_t entry, std::size_t field) const;
  [[nodiscard]] std::optional<std::size_t> entry_for(ElfAddress address) const;

  ElfRegion index_;
  ElfRegion extab_;
};

}  // namespace regprof::unwind
