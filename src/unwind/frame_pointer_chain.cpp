#include "unwind/frame_pointer_chain.h"

#include <algorithm>

#include "base/bounds.h"

namespace regprof::unwind {

bool finish_by_frame_pointer_chain(const UnwindContext& context, SiteCache& sites, std::size_t first,
                                   std::vector<Frame>& frames) {
  const Words chain = context.frame_pointer_chain;
  FileRules* runtime = frames.back().module != nullptr ? sites.runtime_rules(*frames.back().module) : nullptr;
  if (runtime == nullptr || frames.size() + chain.size() > limits::kFramesPerStack) return false;

  // The chain begins with some of the walk's frames: it lacks the callers of those that have no frame record.
  std::size_t entry = 0;
  for (auto walked = frames.begin() + static_cast<std::ptrdiff_t>(first); entry < chain.size(); ++entry, ++walked) {
    walked = std::ranges::find(walked, frames.end(), Address{chain[entry]}, &Frame::address);
    if (walked == frames.end()) break;
  }

  std::vector<Frame> callers;
  for (; entry < chain.size(); ++entry) {
    const Address address{chain[entry]};
    const MappedSite found = sites.find(context.space, context.registers.abi(), address, true);
    const bool is_root = found.site.method == Site::Method::stop && found.site.end == StackEnd::root;
    if (!found.is_read_from_file || (!found.site.follows_call() && !is_root)) return false;
    callers.push_back({address, found.module, found.offset, Mode::user, Via::frame_pointer, found.site.follows_call()});
    if (is_root) break;
  }
  if (callers.empty() || !runtime->completes(frames.back(), callers)) return false;
  frames.insert(frames.end(), callers.begin(), callers.end());
  return true;
}

}  // namespace regprof::unwind
