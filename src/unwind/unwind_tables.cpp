#include "unwind/unwind_tables.h"

namespace regprof::unwind {

UnwindTables::UnwindTables(const Module& module, const ElfFile& elf, const AbiInfo& abi)
    : module_(module),
      elf_(elf),
      abi_(abi),
      eh_frame_(CfiTable::eh_frame(elf, abi)),
      exidx_(abi.abi == Abi::arm32 ? ExidxTable::of(elf) : std::nullopt) {}

CfiTable* UnwindTables::debug_frame() {
  if (!std::exchange(has_tried_debug_frame_, true)) debug_frame_ = CfiTable::debug_frame(elf_, abi_);
  return debug_frame_ ? &*debug_frame_ : nullptr;
}

CfiTable* UnwindTables::debug_file_frame() {
  if (!std::exchange(has_tried_debug_file_, true) && debug_frame() == nullptr) {
    if (const ElfFile* file = module_.debug_elf()) debug_file_frame_ = CfiTable::debug_frame(*file, abi_);
  }
  return debug_file_frame_ ? &*debug_file_frame_ : nullptr;
}

const GoTable* UnwindTables::go_table() {
  if (!std::exchange(has_tried_go_table_, true)) go_table_ = GoTable::of(elf_);
  return go_table_ ? &*go_table_ : nullptr;
}

std::optional<CfiTable::Match> UnwindTables::find(ElfAddress address, StepPool& pool) {
  if (eh_frame_) {
    if (auto match = eh_frame_->find(address, pool)) return match;
  }
  if (CfiTable* table = debug_frame()) {
    if (auto match = table->find(address, pool)) return match;
  }
  if (const GoTable* table = go_table()) {
    if (auto match = find_go_frame(*table, abi_, address, pool)) return match;
  }
  const std::optional<Step> step = exidx_ ? exidx_->find(address) : std::nullopt;
  if (!step) return std::nullopt;
  return CfiTable::Match{*exidx_->function_range(address), pool.intern(*step)};
}

std::optional<CfiTable::Match> UnwindTables::find_in_debug_file(ElfAddress address, StepPool& pool) {
  CfiTable* table = debug_file_frame();
  return table != nullptr ? table->find(address, pool) : std::nullopt;
}

std::optional<Range<ElfAddress>> UnwindTables::function_range(ElfAddress address) {
  std::optional<Range<ElfAddress>> range = eh_frame_ ? eh_frame_->function_range(address) : std::nullopt;
  if (!range && debug_frame() != nullptr) range = debug_frame_->function_range(address);
  if (!range && go_table() != nullptr) {
    if (const auto function = go_table_->function_at(address)) range = function->range;
  }
  if (!range && exidx_) range = exidx_->function_range(address);
  if (!range && debug_file_frame() != nullptr) range = debug_file_frame_->function_range(address);
  return range;
}

}  // namespace regprof::unwind
