#pragma once

#include "base/text/text.h"
#include "model/sample.h"
#include "unwind/code/symbol_at.h"

namespace regprof::python {

/// Whether a native frame can be one that runs bytecode. The loop's cold part, which can be nearly all of it, and each
/// instruction of a tail-call build have no name in a stripped file, so there any unnamed function can be.
[[nodiscard]] inline bool may_be_evaluation_loop(const Frame& frame) {
  if (frame.module == nullptr) return false;
  const Symbol* symbol = unwind::symbol_at(frame.module, frame.lookup_offset());
  if (symbol == nullptr) {
    const std::string_view file = base_name(frame.module->path());
    return file.starts_with("python") || file.starts_with("libpython");
  }
  return symbol->name.starts_with("_PyEval_EvalFrame") || symbol->name.starts_with("_TAIL_CALL_");
}

}  // namespace regprof::python
