#pragma once

// A precise IP (PEBS, IBS) is from one moment, and the interrupt that collects the sample from a later one.

#include <span>
#include <vector>

#include "attribute/code_view.h"

namespace regprof {

struct Walk {
  std::vector<Frame> frames;
  StackEnd end = StackEnd::no_user_state;
};

/// Whether two frames are known to lie in different functions.
[[nodiscard]] bool in_different_functions(const Frame& one, const Frame& other, CodeView& code);

/// A file does not say whether a set's sp belongs to its own, precise, ip or to the interrupt's. Given a walk from
/// each and the user part of the kernel's callchain, says whether the interrupt's is the true one.
[[nodiscard]] bool sp_belongs_to_interrupt(const Walk& from_own_ip, const Walk& from_interrupt,
                                           std::span<const Frame> recorded, CodeView& code);

/// Makes `precise` the leaf of the interrupt's stack. If its function is on that stack, the callees go; otherwise it
/// has returned since, and goes on top. Returns whether a call or a return fell between the two moments.
bool put_leaf_on(const Frame& precise, std::vector<Frame>& interrupt_stack, CodeView& code);

}  // namespace regprof
