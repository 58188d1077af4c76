#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"
#include "store/clickhouse/read/selection.h"
#include "store/content_id.h"

namespace regprof::store {

/// What to sum, and what to keep apart besides the event, the thread's name and the stack.
struct SumQuery {
  /// At least one.
  std::vector<ContentId> events;
  /// As in FilterSpec.
  std::vector<Interval> tids;
  bool has_lines = true;
  /// Hosts, processes and threads.
  bool has_tasks = true;
  /// None for all.
  std::optional<std::vector<std::string>> label_keys;
};

/// What many sums share. It lacks what the query does not keep apart.
struct SumContext {
  /// The time and the part of its first row, as one number.
  std::uint64_t first_seen = 0;
  ContentId event = 0;
  std::string comm;
  std::string host;
  std::optional<std::uint32_t> pid;
  /// Sorted by key.
  std::vector<ProfileLabel> labels;
};

struct StoredSum {
  std::uint64_t context = 0;
  /// Its context's, for sorting.
  std::uint64_t first_seen = 0;
  std::optional<std::uint32_t> tid;
  ContentId stack = 0;
  Amount amount;
  /// As if the samples of one stack, thread and minute weighed the same.
  double squared_weights = 0;
};

struct StoredSums {
  std::vector<StoredSum> sums;
  /// Has every context of `sums`.
  absl::flat_hash_map<std::uint64_t, SumContext> contexts;
};

[[nodiscard]] StoredSums query_sums(Database& database, const Selection& selection, const SumQuery& query);

}  // namespace regprof::store
