#pragma once

#include <string>
#include <vector>

#include "capture/calls/functions/code_site.h"
#include "elf/symbol_table.h"
#include "symbols/dwarf/parameters.h"

namespace regprof {

/// Why hits at `site`, the first instruction of `symbol`, are not simply calls by the ABI's convention. Each is a
/// warning that goes on from the function's name.
[[nodiscard]] std::vector<std::string> entry_caveats(const Symbol& symbol, const CodeSite& site, ParameterReader& reader);

}  // namespace regprof
