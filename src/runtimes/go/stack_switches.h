#pragma once

// Go's tables describe each function as if it stayed on one stack. These are the ones that do not.

#include <cstdint>
#include <string_view>

namespace regprof::go {

enum class Role : std::uint8_t {
  ordinary,
  /// The first frame of a goroutine or a thread.
  stack_bottom,
  /// Moves to a thread's system stack, at whose bottom it then stays.
  switches_stack,
  /// Visits the system stack to call the vDSO, and keeps its own sp in a register.
  calls_vdso,
  /// A signal handler makes it look as if the interrupted code had called it.
  injected,
};

[[nodiscard]] Role role_of(std::string_view symbol);

}  // namespace regprof::go
