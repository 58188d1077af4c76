#include "unwind/unwind_tables.h"

namespace regprof::unwind {

std::unique_ptr<UnwindTables> UnwindTables::of(const Module& module, std::span<const RuntimeRules* const> runtimes) {
  const bool can_have_elf = module.kind() == ModuleKind::file || module.kind() == ModuleKind::vdso;
  const ElfFile* elf = can_have_elf ? module.elf() : nullptr;
  if (elf == nullptr || !elf->abi() || elf->byte_order() != std::endian::little) return nullptr;
  const AbiInfo& abi = abi_info(*elf->abi());
  return std::make_unique<UnwindTables>(module, abi, file_rules(runtimes, module, abi));
}

UnwindTables::UnwindTables(const Module& module, const AbiInfo& abi, std::unique_ptr<FileRules> runtime)
    : module_(module),
      elf_(*module.elf()),
      abi_(abi),
      runtime_(std::move(runtime)),
      eh_frame_(CfiTable::eh_frame(elf_, abi)),
      exidx_(abi.abi == Abi::arm32 ? ExidxTable::of(elf_) : std::nullopt) {}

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

std::optional<CfiTable::Match> UnwindTables::find(ElfAddress address, StepPool& pool) {
  if (eh_frame_) {
    if (auto match = eh_frame_->find(address, pool)) return match;
  }
  if (CfiTable* table = debug_frame()) {
    if (auto match = table->find(address, pool)) return match;
  }
  if (runtime_) {
    if (auto match = runtime_->find(address, pool)) return match;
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
  if (!range && runtime_) range = runtime_->function_range(address);
  if (!range && exidx_) range = exidx_->function_range(address);
  if (!range && debug_file_frame() != nullptr) range = debug_file_frame_->function_range(address);
  return range;
}

std::optional<Range<FileOffset>> UnwindTables::function_range(FileOffset offset) {
  const std::optional<ElfAddress> address = elf_.address_of(offset);
  const std::optional<Range<ElfAddress>> range = address ? function_range(*address) : std::nullopt;
  if (!range || *address - range->start > offset.value) return std::nullopt;
  return Range<FileOffset>{offset - (*address - range->start), offset + (range->end - *address)};
}

}  // namespace regprof::unwind
