#pragma once

// Converts registers and options between the public types and the internal ones.

#include "regprof/samples.h"
#include "stream/sample_stream.h"

namespace regprof::inline v1 {

/// A friend of Registers.
struct RegistersAccess {
  [[nodiscard]] static Registers to_public(const RegisterSet& registers);
  [[nodiscard]] static RegisterSet to_internal(const Registers& registers);
};

[[nodiscard]] Diagnostics::Listener warning_listener(const LookupOptions& options);
[[nodiscard]] StreamOptions stream_options(const LookupOptions& options);

}  // namespace regprof::inline v1
