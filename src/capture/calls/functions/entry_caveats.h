#pragma once

#include <string>
#include <vector>

#include "capture/calls/functions/code_site.h"
#include "elf/symbol_table.h"
#include "symbols/dwarf/parameters.h"

namespace regprof {

/// The reasons why a probe at `site`, the first instruction of `symbol`, may miscount calls or misread arguments. Each
/// is the text of a warning, to be printed after the function's name.
/// If its calls are timed, a runtime's restarts do not count as calls.
[[nodiscard]] std::vector<std::string> entry_caveats(const Symbol& symbol, const CodeSite& site,
                                                     ParameterReader& reader, bool is_timed);

}  // namespace regprof
