#pragma once

#include <absl/container/flat_hash_map.h>

#include "elf/symbol_table.h"
#include "symbols/dwarf/dwarf_image.h"
#include "symbols/name_pool.h"

namespace regprof {

enum class NamingStyle : std::uint8_t {
  plain,   ///< A name is whole as it stands, as in C.
  scoped,  ///< It follows the names of the scopes around it.
  cpp,     ///< The same, and its parameters tell overloads apart.
};

/// Gives the names of function DIEs. A name is worked out once, however often its function was inlined.
class FunctionNames {
 public:
  FunctionNames(NamePool& pool, const SymbolTable& symbols) : pool_(pool), symbols_(symbols) {}

  /// Call it for each function of a C++ unit before any of them is named. One that is both inlined and called then has
  /// its symbol's name in both places.
  void note_definition(Dwarf_Die function);
  [[nodiscard]] std::string_view name_of(Dwarf_Die function, NamingStyle style);
  /// Of any entry, without a function's parameters.
  [[nodiscard]] std::string qualified_name(Dwarf_Die die);

 private:
  struct UnitFacts {
    bool has_types = false;
    /// Only without types: the offsets of the functions that have no linkage name, by name.
    absl::flat_hash_map<std::string_view, std::vector<Dwarf_Off>> functions;
  };
  struct NestedScope {
    Dwarf_Die die;
    /// The offset after its last descendant.
    Dwarf_Off end;
  };

  [[nodiscard]] std::string qualifier_of(Dwarf_Die declaration);
  [[nodiscard]] std::string signature_of(Dwarf_Die declaration);
  [[nodiscard]] std::string type_name(Dwarf_Die owner, int& budget);
  [[nodiscard]] std::string parameter_list(Dwarf_Die function, int& budget);
  /// For a unit without types, as -g1 makes it. Empty unless another of its functions has the same name.
  [[nodiscard]] std::string tell_apart_by_line(Dwarf_Die function, Dwarf_Die unit);
  [[nodiscard]] const UnitFacts& facts_of(Dwarf_Die unit);
  [[nodiscard]] const std::vector<NestedScope>& scopes_in(Dwarf_Die parent);

  NamePool& pool_;
  const SymbolTable& symbols_;
  /// All are keyed by Dwarf_Die::addr, which unlike an offset is unique across files.
  absl::flat_hash_map<const void*, std::string_view> names_;
  absl::flat_hash_map<const void*, std::vector<NestedScope>> scopes_;
  absl::flat_hash_map<const void*, UnitFacts> units_;
  /// Where the copy that is not inlined starts, by the entry that describes all copies.
  absl::flat_hash_map<const void*, ElfAddress> definitions_;
};

}  // namespace regprof
