#include "unwind/unwinder.h"

#include "base/prefetch.h"
#include "unwind/walk.h"

namespace regprof {
namespace {

/// Each read's address depends on the one before, and the copy is seldom in the CPU's cache. Its top is always read,
/// and further up the frames most likely lie where those of the last walk did.
void prefetch_stack(const MemoryRegion& stack, std::span<const unwind::FixedFrame> last_walk) {
  constexpr std::size_t kTopBytes = 1024;
  prefetch(stack.bytes, 0, kTopBytes);
  for (const unwind::FixedFrame& frame : last_walk) prefetch(stack.bytes, frame.cfa - 1 - stack.start.value);
}

}  // namespace

struct Unwinder::State {
  std::vector<const unwind::RuntimeRules*> runtimes;
  unwind::WalkCaches caches{unwind::SiteCache(runtimes), RunningRuntimes<unwind::RuntimeRules>(runtimes)};
};

Unwinder::Unwinder(std::vector<const unwind::RuntimeRules*> runtimes) : state_(new State{std::move(runtimes)}) {}
Unwinder::~Unwinder() = default;

StackEnd Unwinder::unwind(const UnwindContext& context, std::vector<Frame>& frames) {
  if (!context.registers.pc()) return StackEnd::no_user_state;
  prefetch_stack(context.memory.stack, state_->caches.fixed_frames);
  state_->caches.fixed_frames.clear();
  return unwind::walk_stack(context, state_->caches, frames);
}

std::optional<RegisterSet> Unwinder::registers_of(const Frame& frame, const UnwindContext& context) {
  if (!context.registers.pc() || !context.registers.sp()) return std::nullopt;
  return unwind::walk_to_frame(frame, context, state_->caches);
}

std::optional<Range<FileOffset>> Unwinder::function_range(const Module& module, FileOffset offset) {
  return state_->caches.sites.function_range(module, offset);
}

void Unwinder::forget(const Module& module) { state_->caches.sites.forget(module); }

}  // namespace regprof
