#pragma once

#include "unwind/code/path_search.h"

namespace regprof::unwind {

/// What a function will do to get from some point to its caller.
struct Exit {
  enum class Evidence : std::uint8_t {
    doubtful,        ///< A jump that may be a switch, or a return that may be another function's.
    prologue_ahead,  ///< No return was found, but the function has yet to save its link register.
    returns,         ///< A return, or a jump that is surely a tail call.
  };

  Step step;
  Evidence evidence;
  /// Instructions on the way there, if no call is among them.
  std::optional<std::size_t> distance;
};

/// Follows the code from `position` to a return. This needs no table and no symbol, and holds in prologues, epilogues
/// and PLT stubs alike. `at_call` says that `position` is a return address.
[[nodiscard]] std::optional<Exit> find_exit(Listing& listing, CodePosition position, bool at_call,
                                            std::size_t budget = kSearchedInstructions);

}  // namespace regprof::unwind
