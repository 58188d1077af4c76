#include "unwind/arch/arm32/thumb_guess.h"

#include <cstdlib>

namespace regprof::unwind {
namespace {

/// Positive if a word is typical of ARM code, and negative if it would be odd there.
int arm_likeness(std::uint32_t word) {
  const std::uint32_t top = word >> 24;
  if (top >= 0xe0 && top <= 0xe5) return 4;  // Arithmetic, loads and stores without a condition.
  const bool starts_wide_thumb = (word & 0xffff) >= 0xe800 && (word & 0xffff) < 0xfc00;
  if (starts_wide_thumb && top < 0xe6 && (word >> 16 & 0xff) != 0xff) return -3;
  if (top >= 0xe6 || top == 0) return 0;                                // Common in both, or data.
  if ((top & 0xe) == 0xa && (word >> 16 & 0xff) % 0xff == 0) return 4;  // A near branch with a condition.
  return (top & 0xf) <= 5 ? -1 : -3;
}

}  // namespace

ThumbGuess guess_thumb(const Code& code, std::uint64_t offset) {
  // A linker's veneer leaves Thumb with "bx pc", in the midst of ARM code.
  if (offset % 4 != 0 || code.has(offset, "78 47 fd e7") || code.has(offset, "78 47 c0 46")) return {true, true};
  // Near words count for more, since the next function may be in the other instruction set.
  constexpr std::int64_t kWordsEachWay = 12;
  std::int64_t score = 0;
  for (std::int64_t distance = -kWordsEachWay; distance <= kWordsEachWay; ++distance) {
    const std::int64_t weight = 1000 / (1 + std::abs(distance));
    score += weight * arm_likeness(code.u32(offset + static_cast<std::uint64_t>(4 * distance)));
  }
  constexpr std::int64_t kClearScore = 5000;
  return {score <= 0, std::abs(score) >= kClearScore};
}

}  // namespace regprof::unwind
