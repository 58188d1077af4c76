#include "symbols/module_names.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text/escape.h"
#include "elf/elf_file.h"
#include "elf/symbol_table.h"
#include "runtimes/runtime.h"
#include "unwind/unwind_tables.h"

namespace regprof {

ModuleNames::ModuleNames(const Module& module, const NamingContext& context) : module_(module), context_(context) {
  if (const Runtime* runtime = runtime_that_built(module.elf())) has_plain_symbols_ = runtime->has_plain_symbols();
}

ModuleNames::~ModuleNames() = default;

bool ModuleNames::is_richer_than_stripped() const {
  const ElfFile* elf = module_.elf();
  return module_.debug_elf() != nullptr ||
         (elf != nullptr && std::ranges::any_of(elf->sections(), [](const ElfSection& section) {
            return section.type == SHT_SYMTAB || section.name == ".gnu_debugdata" ||
                   section.name.ends_with("debug_info");
          }));
}

bool ModuleNames::files_are_intact() {
  for (const ElfFile* file : {module_.elf(), module_.debug_elf()}) {
    if (file == nullptr || file->is_intact()) continue;
    context_.diagnostics.warn(
        fmt::format("{} was overwritten while it was in use, so it gives no more names. Replace "
                    "a file in use by renaming the new one over it.",
                    printable(file->path())));
    return false;
  }
  return true;
}

std::optional<ElfAddress> ModuleNames::unwind_entry_start(ElfAddress address) {
  if (!tables_) tables_ = unwind::UnwindTables::of(module_, unwind_rules());
  const std::optional<FileOffset> offset = *tables_ ? module_.elf()->offset_of(address) : std::nullopt;
  const auto range = offset ? (*tables_)->function_range(*offset) : std::nullopt;
  if (!range || !range->contains(*offset)) return std::nullopt;
  return address - (*offset - range->start);
}

std::string_view ModuleNames::shown_name(const Symbol& symbol) {
  const auto [entry, is_new] = shown_names_.try_emplace(&symbol);
  if (is_new)
    entry->second = has_plain_symbols_ ? context_.pool.intern(symbol.name) : context_.pool.function_name(symbol.name);
  return entry->second;
}

Naming ModuleNames::name(ElfAddress address) {
  if (!files_are_intact()) return {};
  const Symbol* symbol = module_.symbols().find(address);
  std::optional<ElfAddress> start;
  if (symbol == nullptr || !symbol->has_size) {
    // A symbol without a size reaches as far as its unwind entry does, and never into the next.
    start = unwind_entry_start(address);
    if (start && (symbol == nullptr || symbol->range.start < *start)) {
      symbol = module_.symbols().find(*start);
      if (symbol != nullptr && (symbol->has_size || symbol->range.start != *start)) symbol = nullptr;
    }
  }
  if (symbol != nullptr) start = symbol->range.start;
  const std::string_view function = symbol != nullptr ? shown_name(*symbol) : std::string_view{};

  std::optional<Naming> naming;
  if (context_.reads_dwarf && (symbol == nullptr || !symbol->is_plt_stub)) {
    if (!debug_info_) debug_info_ = DebugInfo::open(module_, context_.pool, context_.diagnostics);
    if (*debug_info_) naming = (*debug_info_)->name(address, function);
  }
  if (!naming) naming.emplace().chain[0].function = function;
  if (symbol != nullptr) naming->detail = std::max(naming->detail, Detail::symbol);
  if (start) naming->bytes_into_function = address - *start;
  return std::move(*naming);
}

}  // namespace regprof
