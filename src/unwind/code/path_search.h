#pragma once

#include <deque>
#include <unordered_set>

#include "unwind/code/listing.h"
#include "unwind/code/machine.h"

namespace regprof::unwind {

/// Instructions that one search may follow.
inline constexpr std::size_t kSearchedInstructions = 4000;

/// One way through a function, from where a search began up to `position`.
struct Path {
  CodePosition position;
  Machine machine;
  std::size_t length = 0;
  struct Call {
    Symbolic sp;
    CodePosition end;
  };
  /// Of the calls on the way, the last, and the one that was made with the least on the stack.
  std::optional<Call> last_call;
  std::optional<Call> highest_call;
  /// Padding has followed a call, as it does between functions.
  bool may_have_strayed = false;

  /// Accounts for a call that returns to `position`.
  void cross_call();
};

/// Visits each instruction that can be reached from a start, once, without entering calls. A call may never return,
/// and what follows it is then other code, so the paths that cross the fewest calls come first.
class PathSearch {
 public:
  /// Each instruction takes one from `budget`.
  PathSearch(Listing& listing, Path start, std::size_t& budget);

  /// Moves on to the next instruction. False when there is none, or the budget is spent.
  [[nodiscard]] bool next();

  [[nodiscard]] const Instruction& instruction() const { return instruction_; }
  /// As it is before the instruction runs.
  [[nodiscard]] const Path& path() const { return *current_; }

 private:
  void run_instruction();

  Listing& listing_;
  std::size_t& budget_;
  std::optional<Path> current_;
  Instruction instruction_;
  std::deque<Path> waiting_;
  std::unordered_set<std::uint64_t> visited_;
};

}  // namespace regprof::unwind
