// The engine groups by a hash of each row's texts, since unrolling the arrays would copy the texts for every entry. A
// second query says what the hashes stand for.

#include "store/clickhouse/read/sum_query.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "store/clickhouse/schema.h"

namespace regprof::store {
namespace {

std::string context_hash(const SumQuery& query) {
  std::string fields = query.has_tasks ? "event_id, comm, host, pid" : "event_id, comm";
  if (!query.label_keys) return fmt::format("cityHash64({}, label_set)", fields);
  for (const std::string& key : *query.label_keys)
    fields += fmt::format(", {}, {}", sql_has_label(key), sql_label_value(key));
  return fmt::format("cityHash64({})", fields);
}

std::optional<std::uint32_t> task_if_known(std::uint32_t id) {
  return id != kUnknownTask ? std::optional(id) : std::nullopt;
}

SumContext read_context(RowReader& row, const SumQuery& query) {
  SumContext context;
  std::uint32_t pid = 0;
  std::vector<std::string> keys;
  std::vector<std::string> values;
  row.read(context.first_seen, context.event, context.comm, context.host, pid, keys, values);
  context.pid = query.has_tasks ? task_if_known(pid) : std::nullopt;
  if (!query.has_tasks) context.host.clear();
  for (std::size_t index = 0; index < std::min(keys.size(), values.size()); ++index) {
    if (!query.label_keys || std::ranges::count(*query.label_keys, keys[index]) != 0)
      context.labels.push_back({std::move(keys[index]), std::move(values[index])});
  }
  return context;
}

}  // namespace

StoredSums query_sums(Database& database, const Selection& selection, const SumQuery& query) {
  const std::string rows = fmt::format("{} WHERE {} AND event_id IN ({})", database.table("sums"),
                                       selection.counted_sums(), absl::StrJoin(query.events, ", "));
  const std::string hash = context_hash(query);
  const bool reads_tids = query.has_tasks || !query.tids.empty();
  StoredSums result;
  database.select(
      fmt::format("SELECT context, stack, sum(entry_samples), sum(weight), "
                  "sum(toFloat64(weight) * weight / entry_samples){group_tid} FROM "
                  "(SELECT batch, part, {hash} AS context, {stacks}, samples, weights{tids} FROM {rows} "
                  "LIMIT 1 BY batch, part) "
                  "ARRAY JOIN {stacks} AS stack, samples AS entry_samples, weights AS weight{join_tids}{where} "
                  "GROUP BY context, stack{group_tid}",
                  fmt::arg("hash", hash), fmt::arg("rows", rows),
                  fmt::arg("stacks", query.has_lines ? "line_stacks" : "function_stacks"),
                  fmt::arg("tids", reads_tids ? ", tids" : ""),
                  fmt::arg("join_tids", reads_tids ? ", tids AS tid" : ""),
                  fmt::arg("where", query.tids.empty() ? "" : " WHERE " + sql_task_in("tid", query.tids)),
                  fmt::arg("group_tid", query.has_tasks ? ", tid" : "")),
      [&](RowReader& row) {
        StoredSum& sum = result.sums.emplace_back();
        row.read(sum.context, sum.stack, sum.amount.samples, sum.amount.weight, sum.squared_weights);
        if (query.has_tasks) sum.tid = task_if_known(row.next<std::uint32_t>());
      });

  database.select(fmt::format("SELECT {} AS context, min(toUInt64(toUInt32(time)) * 4294967296 + part), "
                              "any(event_id), any(comm), any(host), any(pid), any(label_keys), "
                              "any(label_values) FROM {} GROUP BY context",
                              hash, rows),
                  [&](RowReader& row) {
                    const auto id = row.next<std::uint64_t>();
                    result.contexts[id] = read_context(row, query);
                  });
  if (std::ranges::all_of(result.sums, [&](const StoredSum& sum) { return result.contexts.contains(sum.context); }))
    return result;
  throw StoreError(Failure::transient, fmt::format("rows left {} while it was read", database.address().text),
                   "Try again.");
}

}  // namespace regprof::store
