#include "runtimes/script_frames.h"

namespace regprof {
namespace {

/// The first native frame from `first` on whose part of the stack holds `address`. The parts are not in order where a
/// task has switched stacks, and the last frame's has no known end.
std::optional<std::size_t> holder_of(Address address, std::span<const Frame> frames, std::size_t first) {
  for (std::size_t index = first; index + 1 < frames.size(); ++index) {
    const Frame& caller = frames[index + 1];
    // Between a signal frame and the code that it interrupted lies nothing, or the gap between two stacks.
    if (caller.via != Via::signal && Range<Address>{frames[index].sp, caller.sp}.contains(address)) return index;
  }
  return std::nullopt;
}

}  // namespace

ScriptFrameMerger::ScriptFrameMerger(RuntimeList runtimes, ScriptPlaces& places) : places_(places), running_(runtimes) {
  for (const Runtime* runtime : runtimes) {
    if (std::unique_ptr<ScriptReader> reader = runtime->make_script_reader()) readers_[runtime] = std::move(reader);
  }
}

void ScriptFrameMerger::merge(const UnwindContext& task, FrameOwner owner, std::vector<Frame>& frames) {
  if (readers_.empty()) return;
  for (const Runtime* runtime : running_.in(task.space)) {
    const auto reader = readers_.find(runtime);
    if (reader == readers_.end()) continue;
    scripts_.clear();
    reader->second->read(task, owner, scripts_);

    merged_.clear();
    std::size_t next = 0;
    for (const ScriptFrame& script : scripts_) {
      const std::optional<std::size_t> holder = holder_of(script.stack_address, frames, next);
      if (!holder) continue;
      while (next < *holder) merged_.push_back(frames[next++]);
      merged_.emplace_back(frames[*holder]).script = &places_.intern(script.place);
    }
    while (next < frames.size()) merged_.push_back(frames[next++]);
    std::swap(frames, merged_);
  }
}

}  // namespace regprof
