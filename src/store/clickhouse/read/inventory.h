#pragma once

// What a store has, and what it lacks.

#include <map>
#include <string>
#include <vector>

#include "store/clickhouse/description.h"
#include "store/clickhouse/read/selection.h"

namespace regprof::store {

/// The sum of a host's recordings that were made in one way.
struct RecordingGroup {
  /// Its dates are those of its first and last sample in the range. Its times are as far apart as it has sampled.
  ProfileRecording recording;
  std::vector<ProfileEvent> events;
  RecordingTotals totals;
  std::uint64_t recordings = 0;
  /// Of the whole recordings, whatever the filter.
  std::uint64_t samples = 0;
};

/// Of the recordings with samples that pass the filter, by host.
[[nodiscard]] std::vector<RecordingGroup> list_recording_groups(Database& database, const Selection& selection);

struct StoredLabelValue {
  std::string value;
  /// The starts of the first and the last row that has it, in seconds since 1970.
  std::uint32_t first = 0;
  std::uint32_t last = 0;
};

/// A key can have a new value in every sample.
inline constexpr std::size_t kMostListedValues = 10'000;
/// By key, the values that were seen last.
[[nodiscard]] std::map<std::string, std::vector<StoredLabelValue>> list_labels(Database& database,
                                                                               const Selection& selection);

/// The runs of minutes that have samples, in nanoseconds since 1970.
[[nodiscard]] std::vector<Interval> list_times(Database& database, const Selection& selection);

/// What a host's spool has had to drop, and nobody has pushed since.
struct HostDrops {
  std::string host;
  std::uint64_t recordings = 0;
  std::uint64_t samples = 0;
  Interval dates;
};

[[nodiscard]] std::vector<HostDrops> list_drops(Database& database, const Selection& selection);

/// How many of the recordings that lie wholly in the range lack rows, as after a shard's loss.
[[nodiscard]] std::uint64_t count_damaged_recordings(Database& database, const Selection& selection);

/// "3 recordings of web1 and 2 other hosts, with 900 samples, never reached the store"
[[nodiscard]] std::string describe_drops(std::span<const HostDrops> drops);

}  // namespace regprof::store
