#pragma once

// Between the library's own types and the public ones.

#include "regprof/samples.h"
#include "stream/sample_stream.h"

namespace regprof::inline v1 {

struct RegistersAccess {
  [[nodiscard]] static Registers publish(const RegisterSet& registers);
  [[nodiscard]] static RegisterSet import(const Registers& registers);
};

[[nodiscard]] Diagnostics::Listener warning_listener(const LookupOptions& options);
[[nodiscard]] StreamOptions stream_options(const LookupOptions& options);

/// Appends the frame, after one for each call that is inlined in it.
void append_named(const Frame& frame, const Location& location, std::vector<NamedFrame>& frames);

/// Fills `result` from the stream's next sample and returns it. Null at the end.
const CorrectedSample* publish_next(SampleStream& stream, CorrectedSample& result);

}  // namespace regprof::inline v1
