#pragma once

#include <absl/container/flat_hash_map.h>

#include "symbols/dwarf/dwarf_image.h"
#include "symbols/name_pool.h"

namespace regprof {

namespace limits {
/// Levels of nesting in DWARF: of inlined calls, and of the scopes around a function.
inline constexpr int kDwarfDepth = 512;
}  // namespace limits

/// Gives the names of function DIEs. A name is worked out once, however often its function was inlined.
class FunctionNames {
 public:
  explicit FunctionNames(NamePool& pool) : pool_(pool) {}

  /// `has_scopes` is false for languages such as C, whose names need no namespace or class before them.
  [[nodiscard]] std::string_view name_of(Dwarf_Die function, bool has_scopes);

 private:
  struct NestedScope {
    Dwarf_Die die;
    /// The offset after its last descendant.
    Dwarf_Off end;
  };

  [[nodiscard]] std::string qualifier_of(Dwarf_Die declaration);
  [[nodiscard]] const std::vector<NestedScope>& scopes_in(Dwarf_Die parent);

  NamePool& pool_;
  /// Both are keyed by Dwarf_Die::addr, which unlike an offset is unique across files.
  absl::flat_hash_map<const void*, std::string_view> names_;
  absl::flat_hash_map<const void*, std::vector<NestedScope>> scopes_;
};

}  // namespace regprof
