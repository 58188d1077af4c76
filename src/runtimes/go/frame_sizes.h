#pragma once

#include "runtimes/go/pclntab.h"
#include "unwind/cfi/cfi_table.h"

namespace regprof::go {

/// What .debug_frame would say at `address`. Go's linker derives that section from `table`.
[[nodiscard]] std::optional<unwind::CfiTable::Match> find_frame(const Pclntab& table, const AbiInfo& abi,
                                                                ElfAddress address, unwind::StepPool& pool);

}  // namespace regprof::go
