#pragma once

#include <absl/container/flat_hash_set.h>

#include "store/clickhouse/database.h"
#include "store/clickhouse/write/batch.h"
#include "store/destination.h"

namespace regprof::store {

/// Pushes to ClickHouse. No failure, repetition or race of pushes changes a total.
class StoreWriter final : public Destination {
 public:
  explicit StoreWriter(HttpClient& client) : database_(client, false) {}

  [[nodiscard]] SumOptions with_needs(SumOptions options) const override;
  Delivery push(const SummedRecording& recording, Diagnostics& diagnostics) override;
  void push_drops(std::span<const RecordingOutline> dropped) override;

 private:
  void insert_missing(std::string_view table, const DictionaryRows& rows, std::uint16_t used_until);
  [[nodiscard]] bool has_whole(const SummedRecording& recording);

  Database database_;
  /// The dictionary rows that this store is known to keep until this day. It spares most look-ups.
  absl::flat_hash_set<ContentId> known_ids_;
  std::pair<std::uint64_t, std::uint16_t> instance_and_day_;
};

}  // namespace regprof::store
