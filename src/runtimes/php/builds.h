#pragma once

#include "runtimes/interpreters/interpreter.h"

namespace regprof::php {

/// execute_ex, the evaluation loop. None unless the file holds the Zend engine.
[[nodiscard]] std::optional<Range<ElfAddress>> find_loop(const ElfFile& elf);

/// Works out a build's version, its kind of VM and where its globals are.
[[nodiscard]] std::optional<Interpreter> describe_build(const ElfFile& elf);

}  // namespace regprof::php
