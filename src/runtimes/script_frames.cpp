#include "runtimes/script_frames.h"

#include <algorithm>

#include "base/bounds.h"

namespace regprof {
namespace {

/// The first native frame from `first` on whose part of the stack holds `address`. The parts are not in order where a
/// task has switched stacks, and the last frame's has no known end.
std::optional<std::size_t> holder_of(Address address, std::span<const Frame> frames, std::size_t first) {
  for (std::size_t index = first; index + 1 < frames.size(); ++index) {
    const Frame& caller = frames[index + 1];
    // Between a signal frame and the code that it interrupted lies nothing, or the gap between two stacks.
    if (frames[index].sp.value == 0 || caller.via == Via::signal) continue;
    if (Range<Address>{frames[index].sp, caller.sp}.contains(address)) return index;
  }
  return std::nullopt;
}

}  // namespace

ScriptFrameMerger::ScriptFrameMerger(RuntimeList runtimes, ScriptPlaces& places) : places_(places), running_(runtimes) {
  for (const Runtime* runtime : runtimes) {
    if (auto reader = runtime->make_script_reader()) readers_.emplace_back(runtime, std::move(reader));
  }
}

void ScriptFrameMerger::merge(const UnwindContext& task, FrameOwner owner, Attribution& sample) {
  const bool has_record = record_.parse(task.memory, owner.pid);
  const bool are_natives_whole = sample.stack_end == StackEnd::root;
  std::vector<Frame>& frames = sample.frames;
  for (const auto& [runtime, reader] : readers_) {
    const bool is_walked = has_record && record_.description().walker == runtime->walker();
    if (runtime->walker() != NO_WALKER ? !is_walked : std::ranges::count(running_.in(task.space), runtime) == 0)
      continue;
    const std::span<const Frame> natives(std::ranges::find(frames, Mode::user, &Frame::mode), frames.end());
    if (natives.empty()) return;
    scripts_.clear();
    const bool is_read =
        reader->read({task, owner, natives, are_natives_whole, is_walked ? &record_ : nullptr}, scripts_);
    const bool is_placed = insert_scripts(are_natives_whole, frames);
    if (are_natives_whole && !(is_read && is_placed)) sample.stack_end = StackEnd::torn_script;
  }
  keep_to_frame_limit(sample);
}

void keep_to_frame_limit(Attribution& sample) {
  std::vector<Frame>& frames = sample.frames;
  if (frames.size() <= limits::kFramesPerStack) return;
  frames.resize(limits::kFramesPerStack);
  // A script's frame is a copy of the native frame that runs it, which must stay.
  frames.back().script = nullptr;
  sample.stack_end = StackEnd::frame_limit;
}

bool ScriptFrameMerger::insert_scripts(bool are_natives_whole, std::vector<Frame>& frames) {
  if (scripts_.empty()) return true;
  merged_.clear();
  bool is_complete = true;
  const ScriptPlace* place = nullptr;
  std::size_t next = 0;
  std::size_t unreached = scripts_.size();
  for (std::size_t index = 0; index < scripts_.size(); ++index) {
    const std::optional<std::size_t> holder = holder_of(scripts_[index].stack_address, frames, next);
    if (!holder && !are_natives_whole) {
      unreached = index;
      break;
    }
    is_complete &= holder.has_value();
    if (!holder) continue;
    while (next < *holder) merged_.push_back(frames[next++]);
    // A recursion repeats its place.
    if (place == nullptr || *place != scripts_[index].place) place = &places_.intern(scripts_[index].place);
    merged_.emplace_back(frames[*holder]).script = place;
  }
  while (next < frames.size()) merged_.push_back(frames[next++]);
  for (const ScriptFrame& script : std::span(scripts_).subspan(unreached)) {
    merged_.emplace_back(kUnreachedFrame).script = &places_.intern(script.place);
  }
  if (unreached != scripts_.size()) merged_.push_back(kUnreachedFrame);
  std::swap(frames, merged_);
  return is_complete;
}

}  // namespace regprof
