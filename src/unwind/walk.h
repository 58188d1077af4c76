#pragma once

#include <vector>

#include "unwind/frame_state.h"
#include "unwind/running_runtimes.h"
#include "unwind/sites/site_cache.h"
#include "unwind/unwinder.h"

namespace regprof::unwind {

/// What lasts from one walk to the next.
struct WalkCaches {
  SiteCache sites;
  RunningRuntimes<RuntimeRules> runtimes;
  /// Those of the last walk. Empty when one begins.
  std::vector<FixedFrame> fixed_frames;
};

/// See Unwinder::unwind. The registers have a pc.
[[nodiscard]] StackEnd walk_stack(const UnwindContext& context, WalkCaches& caches, std::vector<Frame>& frames);

/// See Unwinder::registers_of. The registers have a pc and an sp.
[[nodiscard]] std::optional<RegisterSet> walk_to_frame(const Frame& frame, const UnwindContext& context,
                                                       WalkCaches& caches);

}  // namespace regprof::unwind
