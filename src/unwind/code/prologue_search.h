#pragma once

#include "unwind/code/listing.h"

namespace regprof::unwind {

/// How far before an address its function's start is looked for.
inline constexpr std::uint64_t kPrologueReachBytes = 16384;

/// For a function that never returns: finds the nearest start of a function from which `position` can be reached with
/// a consistent stack, and undoes what that path did.
[[nodiscard]] std::optional<Step> find_prologue(Listing& listing, CodePosition position, bool at_call,
                                                std::uint64_t reach = kPrologueReachBytes);

/// Whether the code before `position` sets up frame pointers, so that the code at it probably keeps one too.
[[nodiscard]] bool keeps_frame_pointers(const Code& code, CodePosition position);

/// The end of the straight-line code at a program's entry.
[[nodiscard]] CodePosition end_of_entry_code(Listing& listing, CodePosition entry);

}  // namespace regprof::unwind
