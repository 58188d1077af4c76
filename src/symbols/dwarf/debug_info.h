#pragma once

#include <memory>

#include "base/diagnostics.h"
#include "model/module.h"
#include "symbols/dwarf/dwarf_image.h"
#include "symbols/dwarf/parameters.h"
#include "symbols/name_pool.h"
#include "symbols/naming.h"

namespace regprof {

/// The entries that describe the code at one address.
struct CodeEntries {
  /// The unit with the line table, which for a split unit is its skeleton.
  Dwarf_Die unit{};
  std::string_view producer;
  /// The function, then each call that is inlined there. Empty if no entry describes the code.
  std::vector<Dwarf_Die> scopes;
};

/// The inline chains and lines of one module. Only the units that are hit are read.
class DebugInfo {
 public:
  /// Null if the module has no DWARF.
  [[nodiscard]] static std::unique_ptr<DebugInfo> open(const Module& module, NamePool& pool, Diagnostics& diagnostics,
                                                       DwarfContents contents = DwarfContents::names);

  struct State;
  explicit DebugInfo(std::unique_ptr<State> state);
  ~DebugInfo();

  /// `function` is the symbol's name for the outermost frame, or empty. None outside every unit.
  [[nodiscard]] std::optional<Naming> name(ElfAddress address, std::string_view function);
  /// The function that the call before `return_address` names in the source. Empty if no entry describes the call.
  [[nodiscard]] std::string_view callee_at(ElfAddress return_address);
  [[nodiscard]] Parameters parameters_of(ElfAddress function);

  /// The entry of the function whose code holds `address`. None in a split unit, whose locations libdw cannot read.
  [[nodiscard]] std::optional<Dwarf_Die> function_at(ElfAddress address);
  /// Also in a split unit.
  [[nodiscard]] CodeEntries entries_at(ElfAddress address);
  /// The name of any entry, after those of the namespaces and classes around it.
  [[nodiscard]] std::string qualified_name(Dwarf_Die die);
  [[nodiscard]] Dwarf* dwarf() const;
  /// Null unless dwz has moved a part of it to another file.
  [[nodiscard]] Dwarf* supplementary_dwarf() const;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace regprof
