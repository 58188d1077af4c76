#include "store/clickhouse/database.h"

#include <fmt/format.h>

#include "base/text/text.h"
#include "export/encoding.h"

namespace regprof::store {
namespace {

/// From ClickHouse's ErrorCodes.cpp.
enum class ServerError : std::uint16_t {
  unknown_table = 60,
  unknown_database = 81,
  readonly = 164,
  /// What old servers give for an unknown cluster.
  bad_get = 170,
  unknown_user = 192,
  wrong_password = 193,
  required_password = 194,
  memory_limit_exceeded = 241,
  database_access_denied = 291,
  access_denied = 497,
  authentication_failed = 516,
  unknown_cluster = 701,
};

/// Without this, a query that fails after its first rows still has the status 200.
constexpr std::string_view kWholeAnswer = "/?wait_end_of_query=1";
/// The server is silent while it sums, which for a large fleet takes long.
constexpr std::chrono::minutes kQueryPatience{30};

/// An error's text starts like "Code: 60".
std::optional<ServerError> server_error_of(std::string_view text) {
  if (take_word(text) != "Code:") return std::nullopt;
  const std::optional<std::uint64_t> code = parse_unsigned(text.substr(0, text.find_first_not_of("0123456789")));
  return code ? std::optional(static_cast<ServerError>(*code)) : std::nullopt;
}

}  // namespace

std::string Database::table(std::string_view name) const { return fmt::format("`{}`.{}", address().path, name); }

void Database::execute(std::string_view statement) { send({std::string(kWholeAnswer), statement}); }

void Database::select(std::string_view query, const std::function<void(RowReader&)>& read_row) {
  const std::string statement = fmt::format("{} FORMAT RowBinary", query);
  const std::string answer = send({.target = std::string(kWholeAnswer),
                                   .body = statement,
                                   .patience = is_patient_ ? kQueryPatience : HttpRequest{}.patience});
  RowReader rows(answer);
  while (!rows.at_end()) read_row(rows);
  if (!rows.ok()) throw foreign_server_error(answer, Failure::setup);
}

void Database::insert(std::string_view table_name, Bytes rows) {
  if (rows.empty()) return;
  // A Distributed table would otherwise answer first and forward later, so that rows could overtake each other.
  const std::string target =
      fmt::format("{}&insert_distributed_sync=1&query=INSERT%20INTO%20%60{}%60.{}%20FORMAT%20RowBinary", kWholeAnswer,
                  address().path, table_name);
  send({target, gzip(text_of(rows)), {"Content-Type: application/octet-stream", "Content-Encoding: gzip"}});
}

std::string Database::send(const HttpRequest& request) {
  HttpResponse response = client_.post(request);
  if (response.is_success()) return std::move(response.body);
  const std::optional<ServerError> error = server_error_of(response.body);
  if (!error && (response.status == 401 || response.status == 403)) throw client_.credentials_error();
  if (!error) {
    const bool is_busy_proxy = response.status >= 500 || response.status == 429;
    throw foreign_server_error(fmt::format("status {}, {}", response.status, response.body),
                               is_busy_proxy ? Failure::transient : Failure::setup);
  }

  const std::string cause = fmt::format("{} answers: {}", address().text, client_.quote(response.body));
  switch (*error) {
    case ServerError::unknown_user:
    case ServerError::wrong_password:
    case ServerError::required_password:
    case ServerError::authentication_failed: throw client_.credentials_error();
    case ServerError::readonly:
    case ServerError::database_access_denied:
    case ServerError::access_denied:
      throw StoreError(Failure::setup, cause, "Name a user who may do that in REGPROF_STORE_USER.");
    case ServerError::unknown_table:
    case ServerError::unknown_database:
      throw MissingTable(Failure::setup, cause, "On a cluster, run `regprof push URL --cluster NAME` for each server.");
    case ServerError::bad_get:
      if (response.body.find("cluster") == std::string::npos) break;
      [[fallthrough]];
    case ServerError::unknown_cluster:
      throw StoreError(Failure::setup, cause,
                       "Check the cluster's name, and that this server's remote_servers has it.");
    case ServerError::memory_limit_exceeded:
      throw StoreError(Failure::transient, cause,
                       "Ask for less, with --since or --label, or give the server more memory.");
  }
  throw StoreError(Failure::transient, cause, "Check that all shards run, and see the server's log.");
}

StoreError Database::foreign_server_error(std::string_view answer, Failure failure) const {
  return {failure, fmt::format("{} does not answer as ClickHouse does: {}", address().text, client_.quote(answer)),
          "Check the address. It needs the server's HTTP port, which is usually 8123, or 8443 with +https."};
}

}  // namespace regprof::store
