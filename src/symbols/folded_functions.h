#pragma once

#include <string>
#include <vector>

#include "elf/symbol_table.h"
#include "symbols/name_pool.h"

namespace regprof {

/// The names of the different functions whose code starts where `symbol` does, because the linker or the compiler found
/// them identical. Empty if there is only one, under however many names.
[[nodiscard]] std::vector<std::string_view> folded_functions(const SymbolTable& symbols, const Symbol& symbol,
                                                             NamePool& pool);

/// "first [folded with second and 3 more]"
[[nodiscard]] std::string folded_name(std::span<const std::string_view> functions);

}  // namespace regprof
