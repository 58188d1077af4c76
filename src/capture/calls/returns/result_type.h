#pragma once

#include "base/address.h"
#include "model/module.h"
#include "model/timed_call.h"

namespace regprof {

struct DeclaredResult {
  ResultType type = ResultType::whole_register;
  /// Of an integer.
  std::uint8_t bytes = 0;
};

/// What the debug info says that the function at `entry` returns. It opens the debug info anew each time.
[[nodiscard]] DeclaredResult declared_result(const Module& module, ElfAddress entry);

}  // namespace regprof
