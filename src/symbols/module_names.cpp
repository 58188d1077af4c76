#include "symbols/module_names.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text/escape.h"
#include "elf/elf_file.h"
#include "elf/symbol_table.h"
#include "runtimes/runtime.h"
#include "unwind/code/landmarks.h"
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

std::optional<Range<ElfAddress>> ModuleNames::unwind_entry_at(ElfAddress address) {
  if (!tables_) tables_ = unwind::UnwindTables::of(module_, unwind_rules());
  const std::optional<FileOffset> offset = *tables_ ? module_.elf()->offset_of(address) : std::nullopt;
  const auto range = offset ? (*tables_)->function_range(*offset) : std::nullopt;
  if (!range || !range->contains(*offset)) return std::nullopt;
  return Range{address - (*offset - range->start), address + (range->end - *offset)};
}

DebugInfo* ModuleNames::debug_info() {
  if (!context_.reads_dwarf) return nullptr;
  if (!debug_info_) debug_info_ = DebugInfo::open(module_, context_.pool, context_.diagnostics);
  return debug_info_->get();
}

const std::vector<std::string_view>& ModuleNames::folded_with(const Symbol& symbol) {
  static const std::vector<std::string_view> none;
  if (has_plain_symbols_ || module_.symbols().aliases_of(symbol).size() < 2) return none;
  const auto [entry, is_new] = folded_.try_emplace(&symbol);
  std::vector<std::string_view>& functions = entry->second;
  if (!is_new) return functions;
  functions = folded_functions(module_.symbols(), symbol, context_.pool);
  const auto described =
      !functions.empty() && debug_info() != nullptr ? debug_info()->name(symbol.range.start, {}) : std::nullopt;
  if (described) {
    const auto owner = std::ranges::find(functions, described->chain.back().function);
    if (owner != functions.end()) std::iter_swap(functions.begin(), owner);
  }
  return functions;
}

std::string_view ModuleNames::shown_name(const Symbol& symbol) {
  if (const auto known = shown_names_.find(&symbol); known != shown_names_.end()) return known->second;
  NamePool& pool = context_.pool;
  const std::vector<std::string_view>& folded = folded_with(symbol);
  if (!folded.empty()) return shown_names_[&symbol] = pool.intern(folded_name(folded));
  // A Go program can hold C++ and Rust too.
  const bool is_plain = has_plain_symbols_ && !symbol.name.starts_with("_Z") && !symbol.name.starts_with("_R");
  return shown_names_[&symbol] = is_plain ? pool.intern(symbol.name) : pool.function_name(symbol.name);
}

std::optional<Naming> ModuleNames::folded_callee(FileOffset return_address) {
  const ElfFile* elf = module_.elf();
  if (elf == nullptr || !elf->abi() || !elf->is_intact()) return std::nullopt;
  const auto target = unwind::direct_call_target({&abi_info(*elf->abi()), elf->bytes()}, return_address.value);
  const std::optional<ElfAddress> start = target ? elf->address_of(FileOffset{*target}) : std::nullopt;
  const Symbol* symbol = start ? module_.symbols().find(*start) : nullptr;
  if (symbol == nullptr || folded_with(*symbol).empty() || debug_info() == nullptr) return std::nullopt;
  const std::optional<ElfAddress> call = elf->address_of(return_address - 1);
  const std::string_view called = call ? debug_info()->callee_at(*call + 1) : std::string_view{};
  const std::vector<std::string_view>& functions = folded_with(*symbol);
  const auto callee = std::ranges::find(functions, called);
  return callee != functions.end() ? std::optional(Naming::of_symbol(*callee, *target)) : std::nullopt;
}

std::optional<Range<ElfAddress>> ModuleNames::range_named_alike(ElfAddress address) {
  if (debug_info() != nullptr || !files_are_intact()) return std::nullopt;
  const SymbolTable& symbols = module_.symbols();
  const Range<ElfAddress> gap = symbols.between_starts(address);
  if (const Symbol* symbol = symbols.find(address)) {
    if (!symbol->has_size || symbol->range.start != gap.start) return std::nullopt;
    return Range{gap.start, std::min(gap.end, symbol->range.end)};
  }
  const std::optional<Range<ElfAddress>> entry = unwind_entry_at(address);
  const bool has_no_symbol =
      entry && gap.start <= entry->start && entry->end <= gap.end && symbols.find(entry->start) == nullptr;
  // An entry inside this one would hide its end.
  return has_no_symbol && unwind_entry_at(entry->end - 1) == entry ? entry : std::nullopt;
}

Naming ModuleNames::name(ElfAddress address) {
  if (!files_are_intact()) return {};
  const Symbol* symbol = module_.symbols().find(address);
  std::optional<ElfAddress> start;
  if (symbol == nullptr || !symbol->has_size) {
    // A symbol without a size reaches as far as its unwind entry does, and never into the next.
    if (const auto entry = unwind_entry_at(address)) start = entry->start;
    const bool is_label_in_entry =
        start && symbol != nullptr && symbol->is_untyped && symbol->is_local && symbol->range.start > *start;
    if (const Symbol* first = is_label_in_entry ? module_.symbols().find(*start) : nullptr) {
      if (first->range.start == *start) symbol = first;
    } else if (start && (symbol == nullptr || symbol->range.start < *start)) {
      symbol = module_.symbols().find(*start);
      if (symbol != nullptr && (symbol->has_size || symbol->range.start != *start)) symbol = nullptr;
    }
  }
  if (symbol != nullptr) start = symbol->range.start;
  const std::string_view function = symbol != nullptr ? shown_name(*symbol) : std::string_view{};

  std::optional<Naming> naming;
  if ((symbol == nullptr || !symbol->is_plt_stub) && debug_info() != nullptr)
    naming = debug_info()->name(address, function);
  if (!naming) naming.emplace().chain[0].function = function;
  if (symbol != nullptr) naming->detail = std::max(naming->detail, Detail::symbol);
  if (start) naming->bytes_into_function = address - *start;
  return std::move(*naming);
}

}  // namespace regprof
