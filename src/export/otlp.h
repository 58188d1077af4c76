#pragma once

#include <map>
#include <string>

#include "base/os/sink.h"
#include "export/pprof_layout.h"

namespace regprof {

struct OtlpOptions {
  ProfileSpan span{};
  /// These join or replace the resource's attributes: the recordings' labels, `host.name` and `service.name`.
  std::map<std::string, std::string> resource{};
};

/// OpenTelemetry's ProfilesData, uncompressed, with one Profile for each measure. The same bytes are an
/// ExportProfilesServiceRequest, the body of a POST to /v1development/profiles as application/x-protobuf.
void write_otlp(const Profile& profile, Sink& out, const OtlpOptions& options = {});

}  // namespace regprof
