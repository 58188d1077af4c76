// ClickHouse has no transactions across tables or shards, and merges duplicates away only at its leisure. So a push
// relies on neither:
//
// 1. It writes the dictionaries, then the sums, and last one row of `recordings`. Sums count only once that row names
//    their batch, so a push that dies half-way changes nothing.
// 2. Every row is keyed by a hash of its content, and readers take one row for each key. So any request may arrive
//    twice, or on two shards.
// 3. Readers take one batch for each recording, the one with the most samples. So two machines may push one file at the
//    same moment, and a whole file takes the place of its first half.
//
// Asking first what the store has only saves space.

#include "store/clickhouse/write/store_writer.h"

#include <fmt/format.h>

#include "store/clickhouse/schema.h"
#include "store/clickhouse/sql.h"

namespace regprof::store {
namespace {

/// About 5 MB.
constexpr std::size_t kMostKnownIds = 400'000;
/// A recorder reads the wall clock more than once, so two copies of a file can differ a little in their dates.
constexpr std::uint64_t kDateToleranceSeconds = 60;

/// The last day of the recording's week, so a row that stays in use is written again only once a week.
std::uint16_t last_day_of_use(const RecordingOutline& outline) {
  const std::uint64_t day = outline.end_ns / kSecondNs / kDaySeconds;
  return static_cast<std::uint16_t>(std::min<std::uint64_t>(day / 7 * 7 + 6, UINT16_MAX));
}

}  // namespace

SumOptions StoreWriter::with_needs(SumOptions options) const {
  // Readers fold an interpreter's frames: see read/row_replay.cpp.
  options.native = true;
  return options;
}

Delivery StoreWriter::push(const SummedRecording& recording, Diagnostics& diagnostics) {
  const std::uint16_t used_until = last_day_of_use(recording.outline);
  const std::pair instance_and_day(find_or_create_store(database_).instance, used_until);
  if (std::exchange(instance_and_day_, instance_and_day) != instance_and_day || known_ids_.size() > kMostKnownIds)
    known_ids_.clear();
  if (!recording.profile.member_counts.empty())
    diagnostics.warn("a store keeps only the leader of a group of events, and not what the others have counted");

  // These come even for a recording that is there, so that pushing it again mends a store that has lost rows.
  const Batch batch = make_batch(recording);
  insert_missing("names", batch.names, used_until);
  insert_missing("frames", batch.frames, used_until);
  insert_missing("stacks", batch.stacks, used_until);
  if (has_whole(recording)) return Delivery::already_there;
  database_.insert("sums", batch.sums.bytes());
  database_.insert("recordings", batch.recording.bytes());
  return Delivery::stored;
}

void StoreWriter::push_drops(std::span<const RecordingOutline> dropped) {
  find_or_create_store(database_);
  // The server refuses an insert into more than 100 partitions, which are days.
  std::map<std::uint64_t, RowWriter> by_day;
  for (const RecordingOutline& outline : dropped)
    by_day[outline.start_ns / kSecondNs / kDaySeconds].add_encoded(dropped_recording_row(outline).bytes());
  for (const auto& [day, rows] : by_day) database_.insert("recordings", rows.bytes());
}

void StoreWriter::insert_missing(std::string_view table, const DictionaryRows& rows, std::uint16_t used_until) {
  // A name can have the bytes of a frame, and so its id.
  const ContentId table_id = content_id(bytes_of(table));
  std::vector<ContentId> unknown;
  for (const auto& [id, columns] : rows) {
    if (!known_ids_.contains(id ^ table_id)) unknown.push_back(id);
  }
  for_each_id_chunk(unknown, [&](std::span<const ContentId> ids) {
    absl::flat_hash_set<ContentId> present;
    database_.select(fmt::format("SELECT id FROM {} WHERE id IN {} AND toUInt16(used_until) >= {}",
                                 database_.table(table), sql_id_set(ids), used_until),
                     [&](RowReader& row) { present.insert(row.next<ContentId>()); });
    RowWriter missing;
    for (const ContentId id : ids) {
      if (!present.contains(id)) missing.add(id, used_until).add_encoded(rows.at(id).bytes());
    }
    database_.insert(table, missing.bytes());
    for (const ContentId id : ids) known_ids_.insert(id ^ table_id);
  });
}

bool StoreWriter::has_whole(const SummedRecording& recording) {
  const RecordingOutline& outline = recording.outline;
  // The same file can have been given any date before. But an idle machine's empty files are not worth a long search.
  const std::string near_its_date =
      recording.is_date_guessed && outline.samples != 0
          ? "1"
          : fmt::format("ended >= {} AND started <= {}",
                        sql_time(excess_of(outline.end_ns / kSecondNs, kDateToleranceSeconds)),
                        sql_time(outline.start_ns / kSecondNs + kDateToleranceSeconds));
  std::optional<ContentId> batch;
  std::uint32_t parts = 0;
  std::uint32_t started = 0;
  std::uint32_t ended = 0;
  database_.select(
      fmt::format("SELECT batch, parts, started, ended FROM {} WHERE {} AND id = {} AND is_dropped = 0 AND "
                  "samples >= {} ORDER BY samples DESC, pushed DESC, batch DESC LIMIT 1",
                  database_.table("recordings"), near_its_date, outline.id, outline.samples),
      [&](RowReader& row) { row.read(batch.emplace(), parts, started, ended); });
  if (!batch) return false;
  std::uint64_t present = 0;
  database_.select(fmt::format("SELECT uniqExact(part) FROM {} WHERE time >= {} AND time <= {} AND batch = {}",
                               database_.table("sums"), sql_time(started), sql_time(ended), *batch),
                   [&](RowReader& row) { row.read(present); });
  return present == parts;
}

}  // namespace regprof::store
