#include "symbols/dwarf/parameters.h"

#include "symbols/dwarf/debug_info.h"

namespace regprof {

Parameters parameters_of(const Module& module, ElfAddress function) {
  NamePool unused_names;
  // Faults in the debug info are reported when frames are named.
  Diagnostics unheard;
  const std::unique_ptr<DebugInfo> debug_info = DebugInfo::open(module, unused_names, unheard);
  return debug_info ? debug_info->parameters_of(function) : Parameters::undescribed;
}

}  // namespace regprof
