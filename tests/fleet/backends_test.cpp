// The requests are checked against OTLP's specification and Pyroscope's ingest handler. Neither server is here.

#include <gmock/gmock.h>

#include "fleet/servers.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

std::string gunzipped(const TempDir& folder, const std::string& bytes) {
  return output_of({"gzip", "-dc", folder.write("body.gz", bytes)});
}

TEST(Otlp, GetsTheExportAsCompressedProtobuf) {
  const TempDir folder;
  const MockServer server([](const HttpMessage&) { return http_answer(200); });
  regprof_output({"push", "otlp://" + server.authority(), fixture("format-1.data"), "--label", "zone=far-away"},
                 {.environment = {"REGPROF_STORE_TOKEN=abc"}});
  ASSERT_EQ(server.requests().size(), 1);
  const HttpMessage request = server.requests().front();
  EXPECT_THAT(request.head, StartsWith("POST /v1development/profiles HTTP/1.1\r\n"));
  EXPECT_THAT(request.head, HasSubstr("Content-Type: application/x-protobuf\r\n"));
  EXPECT_THAT(request.head, HasSubstr("Content-Encoding: gzip\r\n"));
  EXPECT_THAT(request.head, HasSubstr("Authorization: Bearer abc\r\n"));
  const std::string message = gunzipped(folder, request.body);
  EXPECT_THAT(message, HasSubstr("leaf_spin"));
  EXPECT_THAT(message, HasSubstr("far-away"));
}

TEST(Otlp, OnlyWhatTheSpecificationAllowsIsRetried) {
  struct Case {
    std::string answer;
    std::size_t requests;
    int status;
    std::string message;
  };
  // In protobuf: Status{code: 3, message: "bad"}, and partial_success{rejected_profiles: 1, error_message: "old"}.
  for (const Case& each : {Case{http_answer(503), 2, 0, "pushed 1 recording"}, Case{"", 2, 0, "pushed 1 recording"},
                           Case{http_answer(400, "\x08\x03\x12\x03\x62\x61\x64"), 1, 1, "status 400: bad"},
                           Case{http_answer(500), 1, 1, "status 500"},
                           Case{http_answer(429, "", "Retry-After: 600\r\n"), 1, 1, "Try again later"},
                           Case{http_answer(200, "\x0a\x07\x08\x01\x12\x03old"), 1, 1, "has rejected 1"},
                           Case{http_answer(200, "<html>"), 1, 1, "does not answer in OTLP"}}) {
    bool is_first = true;
    const MockServer server(
        [&](const HttpMessage&) { return std::exchange(is_first, false) ? each.answer : http_answer(200); });
    const RunResult result = run_regprof({"push", "otlp://" + server.authority(), fixture("format-1.data")});
    EXPECT_EQ(result.status, each.status) << each.answer;
    EXPECT_THAT(result.err, HasSubstr(each.message));
    EXPECT_EQ(server.requests().size(), each.requests) << each.answer;
  }
}

TEST(Pyroscope, GetsPprofWithItsServiceAndTimes) {
  const TempDir folder;
  const MockServer server([](const HttpMessage&) { return http_answer(200); });
  const std::string file = fixture_ending_at(folder, "format-1.data", 1'700'000'000.9375);
  regprof_output({"push", "pyroscope://" + server.authority() + "/behind", file, "--label", "service=a b&{c}"},
                 {.environment = {"REGPROF_STORE_TENANT=team"}});
  ASSERT_EQ(server.requests().size(), 1);
  const HttpMessage request = server.requests().front();
  EXPECT_THAT(request.head,
              StartsWith("POST /behind/ingest?name=a_b__c_&from=1700000000&until=1700000001&format=pprof&"));
  EXPECT_THAT(request.head, HasSubstr("X-Scope-OrgID: team\r\n"));
  EXPECT_EQ(samples_in(folder.write("body.pprof", request.body), {"--label", "service=a b&{c}"}), samples_in(file));
}

}  // namespace
}  // namespace regprof::test
