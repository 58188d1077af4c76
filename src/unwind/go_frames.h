#pragma once

#include "binary/go_table.h"
#include "unwind/cfi/cfi_table.h"

namespace regprof::unwind {

/// What .debug_frame would say at `address`. Go's linker derives that section from `table`.
[[nodiscard]] std::optional<CfiTable::Match> find_go_frame(const GoTable& table, const AbiInfo& abi, ElfAddress address,
                                                           StepPool& pool);

}  // namespace regprof::unwind
