#pragma once

#include <absl/container/flat_hash_map.h>

#include "symbols/dwarf/debug_info.h"

namespace regprof {

struct Symbol;
namespace unwind {
class UnwindTables;
}

/// What every source of names needs.
struct NamingContext {
  NamePool& pool;
  Diagnostics& diagnostics;
  bool reads_dwarf = true;
};

/// Names addresses from one module's own files.
class ModuleNames {
 public:
  ModuleNames(const Module& module, const NamingContext& context);
  ~ModuleNames();

  /// Whether its files have names that a stripped copy lacks.
  [[nodiscard]] bool is_richer_than_stripped() const;
  [[nodiscard]] Naming name(ElfAddress address);

 private:
  [[nodiscard]] bool files_are_intact();
  [[nodiscard]] std::optional<ElfAddress> unwind_entry_start(ElfAddress address);
  [[nodiscard]] std::string_view shown_name(const Symbol& symbol);

  const Module& module_;
  NamingContext context_;
  bool has_plain_symbols_ = false;
  /// For the extent of functions without a symbol.
  std::optional<std::unique_ptr<unwind::UnwindTables>> tables_;
  absl::flat_hash_map<const Symbol*, std::string_view> shown_names_;
  std::optional<std::unique_ptr<DebugInfo>> debug_info_;
};

}  // namespace regprof
