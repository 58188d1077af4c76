#pragma once

// The tables of a store. `names`, `frames` and `stacks` are dictionaries, keyed by a hash of their content. `sums` has
// the samples by minute, and `recordings` says which of those count: see write/store_writer.cpp.

#include <optional>
#include <string>
#include <vector>

#include "store/clickhouse/database.h"

namespace regprof::store {

/// It rises with any change that an earlier release could misread.
inline constexpr std::uint32_t kSchemaVersion = 1;

inline constexpr std::uint64_t kDaySeconds = 86'400;
/// In the columns `pid` and `tids`.
inline constexpr std::uint32_t kUnknownTask = UINT32_MAX;

/// What the view `schema_version` says.
struct StoreIdentity {
  /// Random, so a store that was dropped and made again has another.
  std::uint64_t instance = 0;
  /// Empty on a single server.
  std::string cluster;
};

/// What makes a store. With a `cluster`, the database has Distributed tables, and DATABASE_local the server's own.
[[nodiscard]] std::vector<std::string> schema_statements(std::string_view database, std::string_view cluster);

/// Throws StoreError if there is no store, or one of another version.
StoreIdentity require_store(Database& database);
/// The same, but makes the store if there is none. Many may do so at once.
StoreIdentity find_or_create_store(Database& database, std::string_view cluster = {});

/// Has the server delete its own part of the recordings that had ended by that second, and what only they use.
/// Returns the second from which all stays, which is earlier if a recording reaches past the limit.
std::uint64_t expire_recordings(Database& database, std::uint64_t before_seconds);

}  // namespace regprof::store
