#pragma once

#include "model/module.h"
#include "unwind/arch/arm32/exidx.h"
#include "unwind/cfi/cfi_table.h"
#include "unwind/runtime_rules.h"

namespace regprof::unwind {

/// The unwind tables of one module. Each is opened only when those before it have no answer.
class UnwindTables {
 public:
  /// Null unless the module has a little-endian ELF file of one of the ABIs.
  [[nodiscard]] static std::unique_ptr<UnwindTables> of(const Module& module,
                                                        std::span<const RuntimeRules* const> runtimes);
  UnwindTables(const Module& module, const AbiInfo& abi, std::unique_ptr<FileRules> runtime);

  [[nodiscard]] const AbiInfo& abi() const { return abi_; }
  /// Null unless a runtime's compiler made the file.
  [[nodiscard]] FileRules* runtime() const { return runtime_.get(); }

  /// From the tables in the file itself.
  [[nodiscard]] std::optional<CfiTable::Match> find(ElfAddress address, StepPool& pool);
  /// From .debug_frame in the separate debug file, which this may have to fetch.
  [[nodiscard]] std::optional<CfiTable::Match> find_in_debug_file(ElfAddress address, StepPool& pool);

  /// The extent of the function around a place, by its entry in a table.
  [[nodiscard]] std::optional<Range<ElfAddress>> function_range(ElfAddress address);
  [[nodiscard]] std::optional<Range<FileOffset>> function_range(FileOffset offset);

 private:
  CfiTable* debug_frame();
  CfiTable* debug_file_frame();

  const Module& module_;
  const ElfFile& elf_;
  const AbiInfo& abi_;
  std::unique_ptr<FileRules> runtime_;
  std::optional<CfiTable> eh_frame_;
  std::optional<ExidxTable> exidx_;
  std::optional<CfiTable> debug_frame_;
  std::optional<CfiTable> debug_file_frame_;
  bool has_tried_debug_frame_ = false;
  bool has_tried_debug_file_ = false;
};

}  // namespace regprof::unwind
