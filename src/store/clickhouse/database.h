#pragma once

#include <functional>

#include "store/clickhouse/row_binary.h"
#include "store/http/http_client.h"

namespace regprof::store {

/// The server lacks the database or the table.
class MissingTable : public StoreError {
 public:
  using StoreError::StoreError;
};

/// One database, through ClickHouse's HTTP interface. Its functions throw StoreError.
class Database {
 public:
  /// The client must outlive this object. A patient one waits for long queries, where a push would rather try again.
  explicit Database(HttpClient& client, bool is_patient = true) : client_(client), is_patient_(is_patient) {}

  [[nodiscard]] const ServerAddress& address() const { return client_.address(); }
  /// A table's name as a statement has it.
  [[nodiscard]] std::string table(std::string_view name) const;

  void execute(std::string_view statement);
  /// Calls `read_row` until the answer is used up. It changes no setting, so a read-only user can run it.
  void select(std::string_view query, const std::function<void(RowReader&)>& read_row);
  /// `rows` have all of the table's columns. When it returns they are on their shards.
  void insert(std::string_view table_name, Bytes rows);

 private:
  std::string send(const HttpRequest& request);
  [[nodiscard]] StoreError foreign_server_error(std::string_view answer, Failure failure) const;

  HttpClient& client_;
  bool is_patient_;
};

}  // namespace regprof::store
