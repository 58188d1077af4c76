#pragma once

#include <vector>

#include "unwind/sites/site_cache.h"
#include "unwind/unwinder.h"

namespace regprof::unwind {

/// For a walk that ran out of copied memory, of which `frames` from `first` on are the result. Appends the callers that
/// the kernel found by frame pointer, if the last frame's runtime vouches that they are the whole rest. Most code keeps
/// no frame pointers, and its chain then skips callers or is no chain at all.
[[nodiscard]] bool finish_by_frame_pointer_chain(const UnwindContext& context, SiteCache& sites, std::size_t first,
                                                 std::vector<Frame>& frames);

}  // namespace regprof::unwind
