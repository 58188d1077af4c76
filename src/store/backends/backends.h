#pragma once

// Other projects' servers. Neither can tell that it has a profile already, so a lost answer can make one count twice.

#include "store/destination.h"

namespace regprof::store {

/// OTLP/HTTP, in binary protobuf.
[[nodiscard]] std::unique_ptr<Destination> make_otlp_destination(HttpClient& client);
/// Pyroscope's /ingest, in pprof.
[[nodiscard]] std::unique_ptr<Destination> make_pyroscope_destination(HttpClient& client);

/// What an ExportProfilesServiceResponse says that the server did not take.
struct OtlpPartialSuccess {
  std::int64_t rejected_profiles = 0;
  std::string message;
};

/// None if `body` is no such message.
[[nodiscard]] std::optional<OtlpPartialSuccess> parse_otlp_response(std::string_view body);

}  // namespace regprof::store
