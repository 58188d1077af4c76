#pragma once

#include "unwind/code/code.h"

namespace regprof::unwind {

/// Whether the i386 function at `entry` uses what its caller left in ax, cx or dx. By the ABI they hold nothing, but a
/// compiler that sees all of a function's callers passes its first arguments there.
[[nodiscard]] bool reads_register_arguments(const Code& code, CodePosition entry);

}  // namespace regprof::unwind
