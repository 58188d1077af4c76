#pragma once

#include "base/os/sink.h"
#include "export/pprof_layout.h"

namespace regprof {

struct PprofOptions {
  ProfileSpan span{};
  /// By FunctionId: the line at which it is declared, or zero. `go build -pgo` needs these. It may be empty.
  std::vector<std::uint32_t> start_lines{};
};

/// A profile.proto message under gzip, as pprof and continuous-profiling servers take it.
void write_pprof(const Profile& profile, Sink& out, PprofOptions options = {});

}  // namespace regprof
