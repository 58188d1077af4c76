#pragma once

#include <array>
#include <string_view>

#include "model/raw_sample.h"

namespace regprof {

/// The third word of a branch record.
struct BranchFlags {
  bool is_mispredicted = false;
  bool is_predicted = false;
  bool is_in_transaction = false;
  bool is_abort = false;
  /// Cycles since the previous branch. Zero if the CPU does not count them.
  std::uint16_t cycles = 0;
  /// As perf spells it, such as "COND" or "RET". Empty unless the event asked for it.
  std::string_view kind;
};

[[nodiscard]] inline BranchFlags branch_flags(const RawBranchStack& stack, std::size_t branch) {
  constexpr auto kKinds =
      std::to_array<std::string_view>({"", "COND", "UNCOND", "IND", "CALL", "IND_CALL", "RET", "SYSCALL", "SYSRET",
                                       "COND_CALL", "COND_RET", "ERET", "IRQ", "SERROR", "NO_TX", ""});
  const std::uint64_t word = stack.entries[3 * branch + 2];
  // A big-endian compiler hands out bit fields from the top of the word.
  const auto field = [&](unsigned first, unsigned width) {
    const unsigned shift = stack.entries.order() == std::endian::big ? 64 - first - width : first;
    return word >> shift & ((std::uint64_t{1} << width) - 1);
  };
  return {.is_mispredicted = field(0, 1) != 0,
          .is_predicted = field(1, 1) != 0,
          .is_in_transaction = field(2, 1) != 0,
          .is_abort = field(3, 1) != 0,
          .cycles = static_cast<std::uint16_t>(field(4, 16)),
          .kind = kKinds[field(20, 4)]};
}

}  // namespace regprof
