#include "capture/heap/patch/allocator_functions.h"

#include <absl/container/flat_hash_map.h>
#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "elf/elf_symbols.h"

namespace regprof {
namespace {

enum class FunctionGroup : std::uint8_t { c, mapping, new_operator, delete_operator };

struct KnownFunction {
  std::string_view kind;
  FunctionGroup group = FunctionGroup::c;
};

/// jemalloc's usual one, that of Rust's jemallocator, and tcmalloc's.
constexpr auto kAllocatorPrefixes = std::to_array<std::string_view>({"", "je_", "_rjem_", "tc_"});

void add_operators(absl::flat_hash_map<std::string, KnownFunction>& known) {
  for (const char* align : {"", "St11align_val_t"}) {
    for (const char* rest : {"", "RKSt9nothrow_t"}) {
      for (const char* name : {"_Znwm", "_Znam"})
        known[fmt::format("{}{}{}", name, align, rest)] = {"malloc", FunctionGroup::new_operator};
      for (const char* name : {"_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"})
        known[fmt::format("{}{}{}", name, align, rest)] = {"free", FunctionGroup::delete_operator};
    }
  }
  // tcmalloc may choose its sized operators when it is loaded, and then only these name their code.
  for (const char* name : {"tc_delete", "tc_deletearray", "tc_delete_sized", "tc_deletearray_sized",
                           "tc_delete_sized_aligned", "tc_deletearray_sized_aligned"}) {
    known[name] = {"free", FunctionGroup::delete_operator};
  }
}

const absl::flat_hash_map<std::string, KnownFunction>& known_allocator_functions() {
  static const auto known = [] {
    absl::flat_hash_map<std::string, KnownFunction> all;
    const auto add = [&](std::string_view kind, std::initializer_list<std::string_view> names) {
      for (const std::string_view prefix : kAllocatorPrefixes) {
        for (const std::string_view name : names) all[std::string(prefix).append(name)] = {kind};
      }
    };
    add("malloc", {"malloc", "valloc", "pvalloc", "mallocx"});
    add("memalign", {"memalign", "aligned_alloc"});
    add("calloc", {"calloc"});
    add("posix_memalign", {"posix_memalign"});
    add("realloc", {"realloc", "rallocx"});
    add("free", {"free", "cfree", "dallocx", "sdallocx", "free_sized", "free_aligned_sized"});
    for (const char* name : {"mmap", "mremap", "munmap"}) all[name] = {name, FunctionGroup::mapping};
    add_operators(all);
    return all;
  }();
  return known;
}

bool names_malloc(std::string_view name) {
  return name.ends_with("malloc") && std::ranges::count(kAllocatorPrefixes, name.substr(0, name.size() - 6)) != 0;
}

/// The operators of a C++ library call malloc and free, and are left alone. Those of these allocators do not.
bool marks_own_operators(std::string_view name) {
  return name == "nallocx" || name == "je_nallocx" || name == "tc_malloc" || name == "mi_malloc" ||
         name == "__sanitizer_get_allocated_size";
}

}  // namespace

std::vector<AllocatorFunction> find_allocator_functions(const SymbolTable& symbols, bool with_mappings) {
  if (std::ranges::none_of(symbols.all(), names_malloc, &Symbol::name)) return {};
  const bool has_operators = std::ranges::any_of(symbols.all(), marks_own_operators, &Symbol::name);
  std::vector<AllocatorFunction> functions;
  for (const Symbol& symbol : symbols.all()) {
    const auto known = known_allocator_functions().find(absl::string_view(symbol.name.data(), symbol.name.size()));
    if (known == known_allocator_functions().end() || symbol.is_ifunc || symbol.is_plt_stub) continue;
    const auto [kind, group] = known->second;
    if (group == FunctionGroup::mapping ? !with_mappings : group != FunctionGroup::c && !has_operators) continue;
    if (!functions.empty() && functions.back().symbol->range.start == symbol.range.start) continue;
    functions.push_back({&symbol, kind, group == FunctionGroup::new_operator});
  }
  return functions;
}

bool has_own_allocator(const ElfFile& program) {
  const ElfSymbols symbols(program, SHT_SYMTAB);
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const ElfSymbol symbol = symbols[index];
    if (symbol.type == STT_FUNC && symbol.section != SHN_UNDEF && names_malloc(symbols.name_of(symbol))) return true;
  }
  return false;
}

bool is_static_program(const ElfFile& program) {
  if (program.segment(PT_INTERP)) return false;
  const ElfSymbols exports(program, SHT_DYNSYM);
  for (std::size_t index = 0; index < exports.size(); ++index) {
    if (exports.name_of(exports[index]) == "_dl_debug_state") return false;
  }
  return true;
}

}  // namespace regprof
