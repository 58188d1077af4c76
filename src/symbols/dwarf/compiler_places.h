#pragma once

#include "symbols/dwarf/debug_info.h"

namespace regprof {

/// A place in a function's source, in the terms by which a compiler finds it again in a later build.
struct CompilerPlace {
  /// Mangled, unless the debug info has only the plain name.
  std::string_view linkage_name;
  /// The line at which the function is declared. Each of these is zero if it is not known.
  std::uint32_t first_line = 0;
  std::uint32_t line = 0;
  /// Tells apart the basic blocks of one line, in the compiler's own encoding.
  std::uint32_t discriminator = 0;
};

/// The facts from a module's DWARF that profile-guided optimization needs, and reports do not.
class CompilerPlaces {
 public:
  /// `module` outlives this object.
  CompilerPlaces(const Module& module, Diagnostics& diagnostics)
      : debug_info_(DebugInfo::open(module, pool_, diagnostics)) {}

  /// The function that holds the code, then each call that is inlined there. Empty if no entry describes the code.
  [[nodiscard]] std::vector<CompilerPlace> at(ElfAddress address);
  /// The compiler's name and version, or empty.
  [[nodiscard]] std::string_view producer_at(ElfAddress address);

 private:
  NamePool pool_;
  std::unique_ptr<DebugInfo> debug_info_;
};

}  // namespace regprof
