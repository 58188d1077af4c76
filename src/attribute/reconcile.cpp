#include "attribute/reconcile.h"

#include <algorithm>
#include <tuple>

namespace regprof {
namespace {

bool in_same_function(const Frame& one, const Frame& other, CodeView& code) {
  if (one.module != other.module) return false;
  const std::optional<FileOffset> start = code.function_start(one);
  return start && start == code.function_start(other);
}

/// A walk from an ip and an sp that do not belong together reads a local variable as a return address.
int plausibility(const Walk& walk) {
  if (walk.end == StackEnd::root) return 3;
  if (walk.end == StackEnd::bad_frame) return 0;
  return walk.frames.size() > 1 ? 2 : 1;
}

std::ptrdiff_t recorded_callers_in(const Walk& walk, std::span<const Frame> recorded) {
  return std::ranges::count_if(recorded.subspan(1), [&](const Frame& caller) {
    return std::ranges::find(walk.frames, caller.address, &Frame::address) != walk.frames.end();
  });
}

/// Two functions with frames of one size both reach the root from one sp. Only one of them was called from there.
bool leaf_was_called_by_its_caller(const Walk& walk, CodeView& code) {
  if (walk.frames.size() < 2) return false;
  const Frame& leaf = walk.frames[0];
  const std::optional<FileOffset> start = code.function_start(leaf);
  return start && code.direct_callee(walk.frames[1]) == leaf.address - (leaf.offset - *start);
}

auto evidence_for(const Walk& walk, std::span<const Frame> recorded, CodeView& code) {
  return std::tuple(plausibility(walk), recorded_callers_in(walk, recorded), leaf_was_called_by_its_caller(walk, code));
}

}  // namespace

bool in_different_functions(const Frame& one, const Frame& other, CodeView& code) {
  if (one.address == other.address) return false;
  return one.module != other.module || code.function_start(one) != code.function_start(other);
}

bool sp_belongs_to_interrupt(const Walk& from_own_ip, const Walk& from_interrupt, std::span<const Frame> recorded,
                             CodeView& code) {
  const auto for_own_ip = evidence_for(from_own_ip, recorded, code);
  const auto for_interrupt = evidence_for(from_interrupt, recorded, code);
  if (for_own_ip != for_interrupt) return for_interrupt > for_own_ip;
  // The kernel's callchain says where the task was at the interrupt. A walk that has that function is supported too.
  return std::ranges::none_of(from_own_ip.frames,
                              [&](const Frame& frame) { return in_same_function(frame, recorded.front(), code); });
}

bool put_leaf_on(const Frame& precise, std::vector<Frame>& interrupt_stack, CodeView& code) {
  const bool is_mixed = !interrupt_stack.empty() && in_different_functions(precise, interrupt_stack.front(), code);
  auto own_frame = interrupt_stack.begin();
  if (is_mixed) {
    own_frame = std::ranges::find_if(interrupt_stack,
                                     [&](const Frame& frame) { return in_same_function(precise, frame, code); });
  }
  if (own_frame != interrupt_stack.end()) interrupt_stack.erase(interrupt_stack.begin(), own_frame + 1);
  interrupt_stack.insert(interrupt_stack.begin(), precise);
  return is_mixed;
}

}  // namespace regprof
