#pragma once

#include "base/os/sink.h"
#include "export/pgo/execution_counts.h"

namespace regprof {

/// The text that `llvm-bolt -data` reads, for one module: its branches, or without them the samples of each
/// instruction. `branches` are what `functions` were counted from, or null.
void write_bolt_fdata(CountedFunctions functions, const ModuleBranches* branches, const Module& module, Sink& out);

}  // namespace regprof
