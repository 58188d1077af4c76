#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "abi/register_set.h"
#include "base/bytes.h"
#include "model/address_space.h"
#include "model/frame.h"

namespace regprof {

/// A task's user-mode state at one moment.
struct UnwindContext {
  const RegisterSet& registers;
  /// A copy of the stack, and the address of its first byte.
  Bytes stack;
  Address stack_start;
  const AddressSpace& space;
  /// Added to the set's ip, and to return addresses into the same code segment, to make them linear.
  std::uint64_t segment_base = 0;
  /// A copy of the bytes that end at `stack_start`.
  Bytes red_zone{};
  /// A copy of the first bytes at the set's pc.
  Bytes code_at_pc{};
  /// A copy of the stack that the task left for this one.
  Bytes second_stack{};
  Address second_stack_start{};
};

/// Walks user stacks. It caches what it learns about each module, so keep one for each thread and ModuleStore.
class Unwinder {
 public:
  Unwinder();
  ~Unwinder();

  /// Appends the frames, leaf first, and says why there are no more. The leaf is there whenever the set has a pc.
  StackEnd unwind(const UnwindContext& context, std::vector<Frame>& frames);

  /// The extent of the function around `offset`, by its FDE or exidx entry.
  [[nodiscard]] std::optional<Range<FileOffset>> function_range(const Module& module, FileOffset offset);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regprof
