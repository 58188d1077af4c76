#pragma once

// Go's tables describe each function as if it stayed on one stack. These are the ones that do not.

#include <cstdint>
#include <string_view>

#include "elf/symbol_table.h"
#include "model/frame.h"

namespace regprof::go {

enum class Role : std::uint8_t {
  ordinary,
  /// The first frame of every goroutine.
  goexit,
  /// The first frame of a thread.
  thread_start,
  /// Starts a thread, whose first frame it then is, or leaves a goroutine for good to run the scheduler.
  leaves_for_good,
  /// Runs a function of the runtime on the system stack, and comes back.
  systemstack,
  /// The same for a C function.
  asmcgocall,
  /// Grows the goroutine's stack from the system stack, or preempts the goroutine there.
  morestack,
  /// Runs Go code for a C caller, on the goroutine's stack.
  cgocallback,
  /// Saves C's registers before cgocallback.
  crosscall,
  /// Picks the next goroutine. Whatever the thread did before, it no longer works for that one.
  scheduler,
  /// Visits the system stack to call the vDSO, and keeps its own sp in a register.
  calls_vdso,
  /// A signal handler makes it look as if the interrupted code had called it.
  injected,
};

/// Without the suffix of an assembly function.
[[nodiscard]] std::string_view plain_name(std::string_view symbol);
[[nodiscard]] Role role_of(std::string_view symbol);
[[nodiscard]] Role role_of(const Frame& frame);

}  // namespace regprof::go
