#include "store/backends/backends.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <protozero/pbf_reader.hpp>

#include <algorithm>

#include "export/encoding.h"
#include "export/formats.h"

namespace regprof::store {
namespace {

std::string exported(std::string_view format, const Profile& profile, Diagnostics& diagnostics) {
  Sink out;
  format_named(profile_formats(), format)->write({profile, {}, {}, diagnostics, out});
  return std::move(out).take_text();
}

/// `reason` is what the server said, and `is_transient` whether its protocol asks for another try.
StoreError backend_error(const HttpClient& client, const HttpResponse& response, std::string_view reason,
                         bool is_transient) {
  if (response.status == 401 || response.status == 403) return client.credentials_error();
  const std::string cause =
      fmt::format("{} answers with status {}: {}", client.address().text, response.status, client.quote(reason));
  if (is_transient) return {Failure::transient, cause, "Try again later.", response.retry_after};
  if (response.status < 400 || response.status == 404 || response.status == 405)
    return {Failure::setup, cause, "Check the address, and that the server is set to take profiles."};
  return {Failure::rejected, cause, "See the server's log, and its limits on a profile's size, labels and age."};
}

/// The text of a google.rpc.Status. A proxy answers in plain text instead.
std::string_view status_message(std::string_view body) try {
  protozero::pbf_reader status(body.data(), body.size());
  if (!status.next(2, protozero::pbf_wire_type::length_delimited)) return body;
  const protozero::data_view message = status.get_view();
  return {message.data(), message.size()};
} catch (const protozero::exception&) {
  return body;
}

class OtlpDestination final : public Destination {
 public:
  explicit OtlpDestination(HttpClient& client) : client_(client) {}

  Delivery push(const SummedRecording& recording, Diagnostics& diagnostics) override {
    if (recording.outline.samples == 0) return Delivery::stored;
    // ExportProfilesServiceRequest has the fields of ProfilesData, which is what the export writes.
    const std::string body = gzip(exported("otlp", recording.profile, diagnostics));
    const HttpResponse response = client_.post(
        {client_.address().path, body, {"Content-Type: application/x-protobuf", "Content-Encoding: gzip"}});
    if (!response.is_success()) {
      const bool is_transient = response.status == 429 || (response.status >= 502 && response.status <= 504);
      throw backend_error(client_, response, status_message(response.body), is_transient);
    }
    check_answer(response.body, diagnostics);
    return Delivery::stored;
  }

 private:
  void check_answer(std::string_view body, Diagnostics& diagnostics) const {
    const std::string& server = client_.address().text;
    const std::optional<OtlpPartialSuccess> partial = parse_otlp_response(body);
    if (!partial) {
      throw StoreError(Failure::setup, fmt::format("{} does not answer in OTLP: {}", server, client_.quote(body)),
                       "Check the address. It must be that of OTLP over HTTP, and not of gRPC.");
    }
    if (partial->rejected_profiles != 0) {
      throw StoreError(Failure::rejected,
                       fmt::format("{} has rejected {} of a recording's profiles: {}", server,
                                   partial->rejected_profiles, client_.quote(partial->message)),
                       "See the server's log.");
    }
    if (!partial->message.empty())
      diagnostics.warn(fmt::format("{} says: {}", server, client_.quote(partial->message)));
  }

  HttpClient& client_;
};

/// Pyroscope takes the other labels from the pprof samples, and needs only this one in the request.
std::string pyroscope_service(const ProfileRecording& recording) {
  for (const char* key : {"service_name", "service"}) {
    const auto label = recording.labels.find(key);
    if (label == recording.labels.end() || label->second.empty()) continue;
    std::string name = label->second;
    const auto is_refused = [](unsigned char byte) {
      return !absl::ascii_isalnum(byte) && byte != '-' && byte != '.' && byte != '/';
    };
    std::ranges::replace_if(name, is_refused, '_');
    return name;
  }
  return "regprof";
}

class PyroscopeDestination final : public Destination {
 public:
  explicit PyroscopeDestination(HttpClient& client) : client_(client) {}

  Delivery push(const SummedRecording& recording, Diagnostics& diagnostics) override {
    const RecordingOutline& outline = recording.outline;
    if (outline.samples == 0) return Delivery::stored;
    const std::string& path = client_.address().path;
    const std::string target =
        fmt::format("{}{}?name={}&from={}&until={}&format=pprof&spyName=regprof", path,
                    path.ends_with("/ingest") ? "" : "/ingest", pyroscope_service(recording.profile.recordings.front()),
                    outline.start_ns / kSecondNs, outline.end_ns / kSecondNs + 1);
    const std::string body = exported("pprof", recording.profile, diagnostics);
    const HttpResponse response = client_.post({target, body, {"Content-Type: application/octet-stream"}});
    if (response.is_success()) return Delivery::stored;
    const bool is_transient = response.status == 408 || response.status == 429 || response.status >= 500;
    throw backend_error(client_, response, response.body, is_transient);
  }

 private:
  HttpClient& client_;
};

}  // namespace

std::optional<OtlpPartialSuccess> parse_otlp_response(std::string_view body) try {
  using protozero::pbf_wire_type;
  using protozero::tag_and_type;
  OtlpPartialSuccess result;
  for (protozero::pbf_reader response(body.data(), body.size()); response.next(1, pbf_wire_type::length_delimited);) {
    for (protozero::pbf_reader partial = response.get_message(); partial.next();) {
      if (partial.tag_and_type() == tag_and_type(1U, pbf_wire_type::varint)) {
        result.rejected_profiles = partial.get_int64();
      } else if (partial.tag_and_type() == tag_and_type(2U, pbf_wire_type::length_delimited)) {
        result.message = partial.get_string();
      } else {
        partial.skip();
      }
    }
  }
  return result;
} catch (const protozero::exception&) {
  return std::nullopt;
}

std::unique_ptr<Destination> make_otlp_destination(HttpClient& client) {
  return std::make_unique<OtlpDestination>(client);
}

std::unique_ptr<Destination> make_pyroscope_destination(HttpClient& client) {
  return std::make_unique<PyroscopeDestination>(client);
}

}  // namespace regprof::store
