#include "symbols/module_names.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text/escape.h"
#include "binary/elf/elf_file.h"
#include "binary/elf/symbol_table.h"
#include "unwind/unwinder.h"

namespace regprof {

ModuleNames::ModuleNames(const Module& module, const NamingContext& context)
    : module_(module),
      context_(context),
      is_go_(module.elf() != nullptr && module.elf()->find_section(".go.buildinfo") != nullptr) {}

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

std::optional<ElfAddress> ModuleNames::unwind_entry_start(ElfAddress address) const {
  const ElfFile* elf = module_.elf();
  const auto offset = elf != nullptr && module_.kind() != ModuleKind::kernel ? elf->offset_of(address) : std::nullopt;
  const auto range = offset ? context_.unwinder.function_range(module_, *offset) : std::nullopt;
  if (!range || !range->contains(*offset)) return std::nullopt;
  return address - (*offset - range->start);
}

std::string_view ModuleNames::shown_name(const Symbol& symbol) {
  const auto [entry, is_new] = shown_names_.try_emplace(&symbol);
  if (is_new) entry->second = is_go_ ? context_.pool.intern(symbol.name) : context_.pool.function_name(symbol.name);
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
