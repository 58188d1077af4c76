#pragma once

#include "binary/symbol_table.h"

namespace regprof {

/// The functions in the table that Go's runtime keeps for its own tracebacks, which stripping leaves in place. Empty
/// for any other file, and before Go 1.18.
[[nodiscard]] std::vector<Symbol> read_go_functions(const ElfFile& elf);

}  // namespace regprof
