#pragma once

#include "runtimes/interpreters/interpreter.h"

namespace regprof::python {

/// The CPython in a file, whether that is a program or libpython.
[[nodiscard]] std::optional<Interpreter> find_cpython(const ElfFile& elf);

}  // namespace regprof::python
