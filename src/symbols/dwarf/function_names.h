#pragma once

#include <absl/container/flat_hash_map.h>

#include "symbols/dwarf/dwarf_image.h"
#include "symbols/name_pool.h"

namespace regprof {

namespace limits {
/// Levels of nesting in DWARF: of inlined calls, and of the scopes around a function.
inline constexpr int kDwarfDepth = 512;
}  // namespace limits

/// Names the functions of DWARF entries, each function once however often it was inlined.
class FunctionNames {
 public:
  explicit FunctionNames(NamePool& pool) : pool_(pool) {}

  /// `has_scopes` is false for languages such as C, whose names are whole as they stand.
  [[nodiscard]] std::string_view name_of(Dwarf_Die function, bool has_scopes);

 private:
  struct NestedScope {
    Dwarf_Die die;
    /// Where its last descendant ends.
    Dwarf_Off end;
  };

  [[nodiscard]] std::string qualifier_of(Dwarf_Die declaration);
  [[nodiscard]] const std::vector<NestedScope>& scopes_in(Dwarf_Die parent);

  NamePool& pool_;
  /// Both by the address of an entry's bytes.
  absl::flat_hash_map<const void*, std::string_view> names_;
  absl::flat_hash_map<const void*, std::vector<NestedScope>> scopes_;
};

}  // namespace regprof
