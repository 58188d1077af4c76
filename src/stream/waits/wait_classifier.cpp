#include "stream/waits/wait_classifier.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"
#include "symbols/data/variable_names.h"

namespace regprof {
namespace {

/// glibc's readers and writers wait on two words, 8 and 12 bytes into one lock.
bool waits_for_rwlock(const Sample& wait) {
  return std::ranges::any_of(wait.locations, [](const Location* location) {
    return location->label.find("pthread_rwlock_") != std::string_view::npos;
  });
}

std::string name_of_lock(const Sample& wait) {
  if (!wait.futex) return {};
  const FutexWord& word = *wait.futex;
  const std::uint64_t offset = !waits_for_rwlock(wait) ? 0 : word.address.value % 8 == 0 ? 8 : 12;
  if (word.name.empty()) return fmt::format("{:#x} in process {}", word.address.value - offset, wait.raw->pid);
  const std::size_t plus = word.name.rfind("+0x");
  const std::optional<std::uint64_t> in_variable =
      plus != std::string::npos ? parse_hex(std::string_view(word.name).substr(plus + 1)) : std::nullopt;
  if (!in_variable || *in_variable < offset) return word.name;
  return name_with_offset(std::string_view(word.name).substr(0, plus), *in_variable - offset);
}

}  // namespace

const WaitClue* WaitClassifier::clue_in(const Location& location, Mode mode) {
  if (location.id >= clues_.size()) clues_.resize(std::size_t{location.id} + 1);
  std::optional<const WaitClue*>& known = clues_[location.id];
  if (known) return *known;
  const WaitClue* clue = nullptr;
  for (const SourceFrame& source : location.chain) {
    if (mode == Mode::kernel && clue == nullptr) clue = kernel_wait_clue(source.function);
    if (const WaitClue* outer = mode == Mode::user ? futex_wait_clue(source.function) : nullptr) clue = outer;
  }
  return *(known = clue);
}

WaitClue WaitClassifier::clue_in_kernel(const Sample& wait) {
  if (wait.wait_state && wait.wait_state->reason != WaitReason::other) return {wait.wait_state->reason};
  for (std::size_t index = 0; index < wait.frames.size() && wait.frames[index].mode == Mode::kernel; ++index) {
    const WaitClue* clue = clue_in(*wait.locations[index], Mode::kernel);
    // A recording that has the state knows that the thread was blocked.
    if (clue != nullptr && (clue->reason != WaitReason::preempted || !wait.wait_state)) return *clue;
  }
  return {};
}

WaitClue WaitClassifier::clue_above_futex(const Sample& wait) {
  constexpr std::size_t kMostLockingFrames = 16;
  const auto leaf =
      static_cast<std::size_t>(std::ranges::find(wait.frames, Mode::user, &Frame::mode) - wait.frames.begin());
  const WaitClue* outermost = nullptr;
  for (std::size_t index = leaf; index < std::min(wait.frames.size(), leaf + kMostLockingFrames); ++index) {
    const WaitClue* clue = clue_in(*wait.locations[index], Mode::user);
    if (clue != nullptr && clue->is_final) return *clue;
    if (clue != nullptr) outermost = clue;
  }
  if (outermost != nullptr) return *outermost;
  if (wait.futex && wait.futex->looks_like_mutex) return {WaitReason::lock};
  // Without its debug file, glibc has no names for the code that waits for semaphores and threads.
  const Location* code = leaf < wait.locations.size() ? wait.locations[leaf] : nullptr;
  const bool is_inside_libc = code != nullptr && is_c_library(code->module) && code->chain.back().function.empty();
  return {is_inside_libc && wait.futex ? WaitReason::condition : WaitReason::futex};
}

WaitCause WaitClassifier::classify(const Sample& wait) {
  WaitClue clue = clue_in_kernel(wait);
  const bool is_futex = clue.reason == WaitReason::futex;
  if (is_futex) clue = clue_above_futex(wait);
  if (clue.reason != WaitReason::lock) return {clue.reason};
  return {clue.reason, is_futex && clue.lock_name.empty() ? name_of_lock(wait) : std::string(clue.lock_name), is_futex};
}

}  // namespace regprof
