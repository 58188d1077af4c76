#pragma once

#include <vector>

#include "elf/usdt_probes.h"
#include "variables/module_data.h"

namespace regprof {

/// The moment in a function's run for which an expression is compiled.
enum class Moment : std::uint8_t {
  /// Before its first instruction.
  entry,
  /// The thread was stopped in it, at any instruction.
  running,
  /// It waits for a call to return.
  calling,
  /// At no known place: each variable is whatever word a search tries.
  searching,
};

/// The local variables that an expression can name, and where in their function the thread is.
struct FunctionScope {
  /// For the copy's variables that are in scope at `address`.
  [[nodiscard]] static FunctionScope at(const PlacedModule& module, const FunctionCode& code, ElfAddress address,
                                        Moment moment);
  /// At the site of a USDT probe, whose arguments are all that it has. None if there is no site.
  [[nodiscard]] static std::optional<FunctionScope> at_probe(const PlacedModule& module, ElfAddress address);
  /// For all of its variables.
  [[nodiscard]] static FunctionScope anywhere(const PlacedModule& module, const FunctionCode& code);

  struct Declared {
    LocalVariable variable;
    /// The block or the function that declares it.
    Dwarf_Die scope{};
  };

  /// The innermost one of that name, or else one that is out of scope here. Null if there is none.
  [[nodiscard]] const Declared* find(std::string_view name) const;
  [[nodiscard]] bool is_visible(const Declared& declared) const { return &declared < variables.data() + visible; }

  PlacedModule module;
  /// None without DWARF.
  std::optional<FunctionCopy> copy;
  ElfAddress address;
  Moment moment = Moment::searching;
  /// All of the function's. The first `visible` are in scope, the innermost first.
  std::vector<Declared> variables{};
  std::size_t visible = 0;
  std::optional<std::vector<UsdtArgument>> probe_arguments{};
};

}  // namespace regprof
