#include "store/clickhouse/schema.h"

#include <absl/random/random.h>
#include <fmt/format.h>

#include <array>

#include "store/clickhouse/sql.h"

namespace regprof::store {
namespace {

struct TableDefinition {
  std::string_view name;
  std::string_view columns;
  /// What follows ENGINE. Merges only save space: no query depends on them.
  std::string_view engine;
  /// Copies of a row meet on one shard, and so get merged.
  std::string_view sharding_key;
};

/// Ids are random, so a look-up reads a granule for each.
constexpr std::string_view kDictionaryEngine =
    "ReplacingMergeTree(used_until) ORDER BY id SETTINGS index_granularity = 64";

constexpr auto kTables = std::to_array<TableDefinition>({
    {"names", "id UInt64, used_until Date, name String", kDictionaryEngine, "id"},
    {"frames",
     "id UInt64, used_until Date, address UInt64, module_offset UInt64, mode UInt8, via UInt8, "
     "is_return_address UInt8, module UInt64, build_id UInt64, module_kind UInt8, runtime UInt64, "
     "functions Array(UInt64), scopes Array(UInt64), has_symbols Array(UInt8), files Array(UInt64), lines "
     "Array(UInt32)",
     kDictionaryEngine, "id"},
    {"stacks", "id UInt64, used_until Date, frames Array(UInt64), stack_end UInt8, notes UInt16, mode UInt8",
     kDictionaryEngine, "id"},
    {"sums",
     "batch UInt64, part UInt32, time DateTime('UTC'), host String, event String, event_id UInt64, comm String, "
     "pid UInt32, label_set UInt64, label_keys Array(String), label_values Array(String), tids Array(UInt32), "
     "function_stacks Array(UInt64), line_stacks Array(UInt64), samples Array(UInt64), weights Array(UInt64)",
     // Threads of one name mostly belong to one service, so its rows of an hour lie together.
     "ReplacingMergeTree PARTITION BY toYYYYMMDD(time) ORDER BY (toStartOfHour(time), comm, label_set, time, batch, "
     "part) "
     "SETTINGS index_granularity = 256",
     "batch"},
    {"recordings",
     "id UInt64, batch UInt64, started DateTime('UTC'), ended DateTime('UTC'), pushed DateTime('UTC'), "
     "start_ns UInt64, end_ns UInt64, host String, is_dropped UInt8, samples UInt64, parts UInt32, lost UInt64, "
     "throttles UInt64, skipped_guests UInt64, time_account Array(UInt64), description String",
     "ReplacingMergeTree(pushed) PARTITION BY toYYYYMMDD(started) ORDER BY (ended, id, batch) "
     "SETTINGS index_granularity = 1024",
     "id"},
});

std::string local_database(std::string_view database, std::string_view cluster) {
  return fmt::format("{}{}", database, cluster.empty() ? "" : "_local");
}

std::optional<StoreIdentity> find_store(Database& database) {
  std::uint32_t version = 0;
  StoreIdentity identity;
  // The version is asked for alone, as another may have other columns. Only ClickHouse would send the text back.
  const std::string view = database.table("schema_version");
  try {
    database.select(fmt::format("SELECT 'regprof', toUInt32(version) FROM {}", view), [&](RowReader& row) {
      if (row.next<std::string>() != "regprof") row.fail();
      row.read(version);
    });
  } catch (const MissingTable&) {
    return std::nullopt;
  }
  if (version != kSchemaVersion) {
    throw StoreError(Failure::setup,
                     version == 0 ? fmt::format("{} gives no schema version", database.address().text)
                                  : fmt::format("{} has version {} of the schema, and this regprof knows only {}",
                                                database.address().text, version, kSchemaVersion),
                     version == 0 ? "Check the address." : "Use the regprof that made it, or name another database.");
  }
  database.select(fmt::format("SELECT instance, cluster_name FROM {}", view),
                  [&](RowReader& row) { row.read(identity.instance, identity.cluster); });
  return identity;
}

}  // namespace

std::vector<std::string> schema_statements(std::string_view database, std::string_view cluster) {
  const std::string local = local_database(database, cluster);
  std::vector<std::string> statements{fmt::format("CREATE DATABASE IF NOT EXISTS `{}`", database)};
  if (!cluster.empty()) statements.push_back(fmt::format("CREATE DATABASE IF NOT EXISTS `{}`", local));
  for (const TableDefinition& table : kTables) {
    statements.push_back(fmt::format("CREATE TABLE IF NOT EXISTS `{}`.{} ({}) ENGINE = {}", local, table.name,
                                     table.columns, table.engine));
    if (cluster.empty()) continue;
    statements.push_back(
        fmt::format("CREATE TABLE IF NOT EXISTS `{0}`.{1} AS `{2}`.{1} ENGINE = Distributed({3}, '{2}', '{1}', {4})",
                    database, table.name, local, sql_text(cluster), table.sharding_key));
  }
  // It comes last, so it also says that the rest is there. A view has its row from the moment that it exists.
  statements.push_back(
      fmt::format("CREATE VIEW IF NOT EXISTS `{}`.schema_version AS SELECT toUInt32({}) AS version, toUInt64({}) AS "
                  "instance, {} AS cluster_name",
                  database, kSchemaVersion, absl::Uniform<std::uint64_t>(absl::BitGen()), sql_text(cluster)));
  return statements;
}

StoreIdentity require_store(Database& database) {
  if (std::optional<StoreIdentity> identity = find_store(database)) return std::move(*identity);
  throw StoreError(Failure::setup, fmt::format("nothing was ever pushed to {}", database.address().text),
                   "Check the database's name, or fill it with `regprof push` or `regprof record --push`.");
}

StoreIdentity find_or_create_store(Database& database, std::string_view cluster) {
  std::optional<StoreIdentity> identity = find_store(database);
  if (!identity) {
    for (const std::string& statement : schema_statements(database.address().path, cluster))
      database.execute(statement);
    identity = require_store(database);
  }
  if (cluster.empty() || identity->cluster == cluster) return std::move(*identity);
  throw StoreError(Failure::setup,
                   fmt::format("{} was made for {}", database.address().text,
                               identity->cluster.empty() ? "a single server" : "the cluster " + identity->cluster),
                   "Name another database, or drop this one first.");
}

std::uint64_t expire_recordings(Database& database, std::uint64_t before_seconds) {
  const std::string local = local_database(database.address().path, require_store(database).cluster);
  const auto delete_where = [&](std::string_view table, const std::string& condition) {
    database.execute(fmt::format("ALTER TABLE `{}`.{} DELETE WHERE {}", local, table, condition));
  };
  // A recording counts only while it is whole, so one that reaches past the limit keeps its older part too.
  database.select(
      fmt::format("SELECT toUInt32(started) FROM {} WHERE ended >= {} ORDER BY started LIMIT 1",
                  database.table("recordings"), sql_time(before_seconds)),
      [&](RowReader& row) { before_seconds = std::min<std::uint64_t>(before_seconds, row.next<std::uint32_t>()); });
  delete_where("recordings", "started < " + sql_time(before_seconds));
  delete_where("sums", "time < " + sql_time(before_seconds));
  for (const std::string_view dictionary : {"stacks", "frames", "names"})
    delete_where(dictionary, fmt::format("toUInt16(used_until) < {}", before_seconds / kDaySeconds));
  return before_seconds;
}

}  // namespace regprof::store
