#include "unwind/exception_landing.h"

#include "elf/elf_file.h"
#include "elf/symbol_table.h"
#include "model/module.h"
#include "unwind/code/landmarks.h"

namespace regprof::unwind {
namespace {

const ElfFile* file_of(const Frame& frame) { return frame.module != nullptr ? frame.module->elf() : nullptr; }

/// Its PLT stubs count too.
bool is_exception_runtime(const Module& module, ElfAddress address) {
  const Symbol* symbol = module.symbols().find(address);
  return symbol != nullptr && symbol->name.starts_with("_Unwind_");
}

}  // namespace

bool has_lost_its_caller(const AbiInfo& abi, const Frame& thrower, const Frame& caller) {
  const ElfFile* thrower_file = file_of(thrower);
  const ElfFile* caller_file = file_of(caller);
  if (thrower_file == nullptr || caller_file == nullptr) return false;
  const std::optional<ElfAddress> address = thrower_file->address_of(thrower.lookup_offset());
  if (!address || !is_exception_runtime(*thrower.module, *address)) return false;

  const std::optional<std::uint64_t> target = direct_call_target({&abi, caller_file->bytes()}, caller.offset.value);
  const std::optional<ElfAddress> callee = target ? caller_file->address_of(FileOffset{*target}) : std::nullopt;
  return callee && !is_exception_runtime(*caller.module, *callee);
}

}  // namespace regprof::unwind
