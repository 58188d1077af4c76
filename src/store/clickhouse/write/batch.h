#pragma once

#include <map>

#include "store/clickhouse/row_binary.h"
#include "store/summed_recording.h"

namespace regprof::store {

/// By id: a dictionary's columns from the third on.
using DictionaryRows = std::map<ContentId, RowWriter>;

/// The rows that one recording makes.
struct Batch {
  /// A hash of all its sums. Two machines can make different batches of one recording, if they have different binaries
  /// or releases. But rows with the same batch and part are always equal.
  ContentId id = 0;
  DictionaryRows names;
  DictionaryRows frames;
  DictionaryRows stacks;
  RowWriter sums;
  /// How many rows `sums` has.
  std::uint32_t parts = 0;
  /// Its row of `recordings`.
  RowWriter recording;
};

[[nodiscard]] Batch make_batch(const SummedRecording& recording);

/// The row of `recordings` for one that a spool had to drop.
[[nodiscard]] RowWriter dropped_recording_row(const RecordingOutline& outline);

}  // namespace regprof::store
