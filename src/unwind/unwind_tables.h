#pragma once

#include "model/module.h"
#include "unwind/cfi/cfi_table.h"
#include "unwind/exidx.h"
#include "unwind/go_frames.h"

namespace regprof::unwind {

/// The unwind tables of one module. Each is opened only when those before it have no answer.
class UnwindTables {
 public:
  UnwindTables(const Module& module, const ElfFile& elf, const AbiInfo& abi);

  /// From the tables in the file itself.
  [[nodiscard]] std::optional<CfiTable::Match> find(ElfAddress address, StepPool& pool);
  /// From .debug_frame in the separate debug file, which this may have to fetch.
  [[nodiscard]] std::optional<CfiTable::Match> find_in_debug_file(ElfAddress address, StepPool& pool);

  [[nodiscard]] std::optional<Range<ElfAddress>> function_range(ElfAddress address);

 private:
  CfiTable* debug_frame();
  const GoTable* go_table();
  CfiTable* debug_file_frame();

  const Module& module_;
  const ElfFile& elf_;
  const AbiInfo& abi_;
  std::optional<CfiTable> eh_frame_;
  std::optional<ExidxTable> exidx_;
  std::optional<CfiTable> debug_frame_;
  std::optional<CfiTable> debug_file_frame_;
  std::optional<GoTable> go_table_;
  bool has_tried_go_table_ = false;
  bool has_tried_debug_frame_ = false;
  bool has_tried_debug_file_ = false;
};

}  // namespace regprof::unwind
