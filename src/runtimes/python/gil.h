#pragma once

#include "runtimes/python/bpf_layout.h"
#include "runtimes/runtime.h"

namespace regprof::python {

/// If the thread is waiting for the GIL, an address in the interpreter's native frame that asked for it.
///
/// The function that waits has no name in a stripped build. But the wait is a futex call, and the only futex words that
/// lie inside _PyRuntime are those of the GIL's mutexes and conditions.
[[nodiscard]] std::optional<Address> gil_waiter(const ScriptContext& context, const python_layout& layout);

}  // namespace regprof::python
