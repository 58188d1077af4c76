#pragma once

#include <absl/container/flat_hash_map.h>

#include "symbols/dwarf/debug_info.h"
#include "symbols/folded_functions.h"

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
  /// The code around `address` that `name` gives the same function and nothing finer. None if that is not certain.
  [[nodiscard]] std::optional<Range<ElfAddress>> range_named_alike(ElfAddress address);
  /// If the call that ends at `return_address` leads to folded code, which of its functions the source calls there.
  /// Its `bytes_into_function` is the file offset of that code. None if the debug info does not say.
  [[nodiscard]] std::optional<Naming> folded_callee(FileOffset return_address);

 private:
  [[nodiscard]] bool files_are_intact();
  [[nodiscard]] std::optional<Range<ElfAddress>> unwind_entry_at(ElfAddress address);
  [[nodiscard]] std::string_view shown_name(const Symbol& symbol);
  /// The one whose lines the debug info has is first.
  [[nodiscard]] const std::vector<std::string_view>& folded_with(const Symbol& symbol);
  /// Null if there is none, or it is not to be read.
  [[nodiscard]] DebugInfo* debug_info();

  const Module& module_;
  NamingContext context_;
  bool has_plain_symbols_ = false;
  /// For the extent of functions without a symbol.
  std::optional<std::unique_ptr<unwind::UnwindTables>> tables_;
  absl::flat_hash_map<const Symbol*, std::string_view> shown_names_;
  absl::flat_hash_map<const Symbol*, std::vector<std::string_view>> folded_;
  std::optional<std::unique_ptr<DebugInfo>> debug_info_;
};

}  // namespace regprof
