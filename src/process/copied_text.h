#pragma once

// To save misses of the instruction TLB, servers copy their own text to huge pages at the same address. The kernel then
// reports anonymous memory where the file was, though it holds the file's code.

#include <vector>

#include "binary/module_store.h"
#include "model/address_space.h"

namespace regprof {

/// Whether a mapping is of a kind that text is copied to.
[[nodiscard]] bool may_hold_copied_text(const MmapRecord& mapping);

/// The parts of the files in `before` that `mapping` covers, and that are still their code. For a running process that
/// is read from its memory. Otherwise only a program's own text counts, which unlike a library is never unloaded.
[[nodiscard]] std::vector<Mapping> text_still_under(const MmapRecord& mapping, const AddressSpace& before,
                                                    bool is_live);

/// The same for a running process that had made the copy before the recording began, by the files that lie beside it.
[[nodiscard]] std::vector<Mapping> text_copied_earlier(const MmapRecord& mapping, ModuleStore& modules);

}  // namespace regprof
