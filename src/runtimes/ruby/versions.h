#pragma once

#include "model/module.h"
#include "runtimes/interpreters/interpreter.h"

namespace regprof::ruby {

/// None unless the file holds CRuby's VM.
[[nodiscard]] std::optional<Interpreter> find_cruby(const ElfFile& elf);

/// For the unwinder, which has no record to tell it. False for null.
[[nodiscard]] bool is_named_as_ruby(const Module* module);

}  // namespace regprof::ruby
