// Addresses, credentials, certificates and schema versions.

#include <gmock/gmock.h>

#include "fleet/servers.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;
using testing::Not;

using Access = WithClickHouse;

RunOptions as_user(const std::string& user, const std::string& password = "secret of the tests") {
  return {.environment = {"REGPROF_STORE_USER=" + user, "REGPROF_STORE_PASSWORD=" + password}};
}

std::string failure_of(const Arguments& arguments, const RunOptions& options = {}) {
  const RunResult result = run_regprof(arguments, options);
  EXPECT_EQ(result.status, 1) << result.err;
  return result.err;
}

TEST_F(Access, APasswordComesFromTheEnvironmentOrAFileAndAReaderNeedsNoMore) {
  REQUIRE_REAL_SERVER();
  const Arguments command{"push", url_, fixture("format-1.data")};
  const std::string refusal = failure_of(command, as_user("writer", "hunter2"));
  EXPECT_THAT(refusal, HasSubstr("refuses the credentials"));
  EXPECT_THAT(refusal, Not(HasSubstr("hunter2")));
  EXPECT_THAT(failure_of(command, as_user("reader")), HasSubstr("Name a user who may do that"));

  const std::string file =
      files_.write("secrets", "REGPROF_STORE_USER=writer\nREGPROF_STORE_PASSWORD=secret of the tests\n");
  regprof_output(command, {.environment = {"REGPROF_STORE_CREDENTIALS=" + file}});
  EXPECT_EQ(json_of({"audit", "-i", url_}, as_user("reader"))["samples"], samples_in(fixture("format-1.data")));
  EXPECT_EQ(json_of({"info", "-i", url_}, as_user("reader"))["recordings"], 1);
}

TEST_F(Access, ACertificateMustBeTrusted) {
  REQUIRE_REAL_SERVER();
  const std::string certificate = server_.folder() / "server.crt";
  output_of({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-subj",
             "/CN=store", "-addext", "subjectAltName=IP:" + server_.address(), "-keyout",
             server_.folder() / "server.key", "-out", certificate});
  server_.kill();
  server_.start();
  const std::string url = "clickhouse+https://" + server_.address() + ":18443/profiles";
  const Arguments command{"push", url, fixture("format-1.data")};
  EXPECT_THAT(failure_of(command), testing::ContainsRegex("is not trusted.*REGPROF_STORE_CA_FILE"));
  EXPECT_THAT(failure_of(command, {.environment = {"REGPROF_STORE_CA_FILE=" + files_ / "none"}}),
              HasSubstr("cannot read the certificates"));
  regprof_output(command, {.environment = {"REGPROF_STORE_CA_FILE=" + certificate}});
  EXPECT_EQ(samples_in(url_), samples_in(fixture("format-1.data")));
}

TEST_F(Access, AWrongAddressOrSchemaVersionIsNamed) {
  EXPECT_THAT(failure_of({"report", "-i", url_}), HasSubstr("nothing was ever pushed to " + url_));
  server_.sql("CREATE DATABASE profiles");
  server_.sql("CREATE VIEW profiles.schema_version AS SELECT 2 AS version");
  EXPECT_THAT(failure_of({"report", "-i", url_}), HasSubstr("has version 2 of the schema"));
  EXPECT_THAT(failure_of({"push", url_, fixture("format-1.data")}), HasSubstr("has version 2 of the schema"));
  server_.kill();
  EXPECT_THAT(failure_of({"report", "-i", url_}), HasSubstr("no answer from " + url_ + ": Connection refused"));
}

TEST(AnotherServer, IsNotTakenForClickHouseAndItsEchoHidesThePassword) {
  const MockServer web([](const HttpMessage& request) {
    return http_answer(200, "<html>hunter2 " + request.head.substr(request.head.find("Authorization")));
  });
  const std::string error =
      failure_of({"push", "clickhouse://" + web.authority(), fixture("format-1.data")}, as_user("me", "hunter2"));
  EXPECT_THAT(error, HasSubstr("does not answer as ClickHouse does: <html>[hidden] Authorization: Basic [hidden]"));
}

TEST(AnotherServer, CannotRedirectTheCredentials) {
  const MockServer elsewhere([](const HttpMessage&) { return http_answer(200); });
  const MockServer web(
      [&](const HttpMessage&) { return http_answer(307, "", "Location: http://" + elsewhere.authority() + "/\r\n"); });
  EXPECT_THAT(failure_of({"report", "-i", "clickhouse://" + web.authority()}, as_user("me")), HasSubstr("status 307"));
  EXPECT_EQ(elsewhere.requests().size(), 0);
}

}  // namespace
}  // namespace regprof::test
