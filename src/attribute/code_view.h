#pragma once

#include "unwind/unwinder.h"

namespace regprof {

/// What the rules ask about the sampled code. The resolver answers from the mapped binaries.
class CodeView {
 public:
  virtual ~CodeView() = default;

  virtual StackEnd unwind(const UnwindContext& context, std::vector<Frame>& frames) = 0;
  /// Where the frame's function starts in its module. None if nothing tells.
  virtual std::optional<FileOffset> function_start(const Frame& frame) = 0;
  /// The target of the call that a frame returns after, if that call is direct.
  virtual std::optional<Address> direct_callee(const Frame& frame) = 0;
};

}  // namespace regprof
