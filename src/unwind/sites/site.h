#pragma once

#include "unwind/step.h"

namespace regprof::unwind {

/// All that a walk needs to know about one address in some code.
struct Site {
  /// How to get to the caller.
  enum class Method : std::uint8_t {
    stop,
    step,
    /// The step was read from code that keeps frame pointers, which are the second choice.
    step_or_frame_pointer,
    frame_pointer,
    /// Kernel code whose bytes are unknown: a signal trampoline if the stack shows it, and else a leaf function.
    signal_or_link_register,
    /// The way on depends on the task's state, so the file's runtime is asked each time. `step` is the table's.
    runtime,
  };

  /// How the address can have become a return address.
  enum class Origin : std::uint8_t {
    /// A call ends there, or the code cannot be read.
    call,
    /// A call that never returns ends there, and the next function starts. Only the walk can tell which is meant.
    call_or_function_start,
    /// The kernel or a runtime put it there: a signal trampoline, or the bottom of a stack.
    planted,
    /// A function starts there. It is the bottom of a fiber's stack if CFI led to it from a call, and else a stray
    /// pointer.
    function_start,
    none,
  };

  const Step* step = nullptr;
  Method method = Method::stop;
  /// The reason to stop.
  StackEnd end = StackEnd::no_unwind_info;
  Origin origin = Origin::call;
  /// Just past a clone system call, where a new thread has no caller yet.
  bool follows_clone : 1 = false;
  /// A fixed frame's base is the frame pointer, and not sp.
  bool is_based_on_frame_pointer : 1 = false;
  /// Nonzero for a fixed frame, as nearly all are at a call: its caller's sp is this far above its base, and the step
  /// reads nothing but the return address, `return_slot` bytes above that base.
  std::uint16_t frame_bytes = 0;
  std::uint16_t return_slot = 0;

  [[nodiscard]] bool follows_call() const { return origin == Origin::call || origin == Origin::call_or_function_start; }

  [[nodiscard]] static Site stopping(StackEnd reason, Origin how = Origin::call) {
    return {.end = reason, .origin = how};
  }
};

}  // namespace regprof::unwind
